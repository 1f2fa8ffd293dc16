// Calls to the console's server. The token stays in this origin's storage, never in a cookie.

export class Unauthorised extends Error {}

const TOKEN = "a2ing.token";
const TIMEOUT_MS = 30_000;

export const hasToken = () => localStorage.getItem(TOKEN) !== null;
export const setToken = (token) => localStorage.setItem(TOKEN, token.replace(/[^!-~]/g, ""));

export async function call(name, body) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  const response = await fetch(`api/${name}`, {
    method: body ? "POST" : "GET",
    headers,
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The console is not answering");
  });
  if (response.status === 401) throw new Unauthorised("The token is missing or wrong");
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The console answered with status ${response.status}`);
}
