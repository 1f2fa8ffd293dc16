// Calls to the console's server. The token stays in this origin's storage, never in a cookie.

const TOKEN = "a2ing.token";
const TIMEOUT_MS = 20_000;

export const storedToken = () => localStorage.getItem(TOKEN);
export const storeToken = (token) => localStorage.setItem(TOKEN, token);

// `status` is 0 if no reply came.
export class CallFailed extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(name, body, token = storedToken()) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let response;
  try {
    response = await fetch(`api/${name}`, {
      method: body ? "POST" : "GET",
      headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new CallFailed("The console is not answering", 0);
  }
  const { error } = await response.json().catch(() => ({}));
  throw new CallFailed(
    error ?? `The console is not answering (status ${response.status})`,
    response.status,
  );
}
