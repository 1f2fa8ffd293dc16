// Signing in and out.

import { call, storeToken, storedToken } from "./api.js";
import { loadActions } from "./changes.js";
import { notify, state, update } from "./state.js";

export const isSignedIn = () => Boolean(state.session && !state.needsToken && state.person);

export async function openSession() {
  const session = await call("session");
  update({ session, needsToken: false, person: session.person ?? state.person });
  if (state.person) loadActions();
}

// A token is kept only once the server has accepted it, so an outdated link replaces nothing.
export async function tryToken(given) {
  const token = given.replace(/[^!-~]/g, "");
  try {
    await call("session", null, token);
    storeToken(token);
    update({ session: null, needsToken: false, tokenRefused: false });
  } catch (error) {
    if (error.status !== 401) throw error;
    if (storedToken() && !state.needsToken) notify("That link's token is out of date.");
    update({ tokenRefused: true });
  }
}

export function giveName(name) {
  localStorage.setItem("a2ing.name", name);
  state.person = name;
  loadActions();
}

export function signOut() {
  // Changes that were never sent stay, and go out when their author signs in again.
  for (const key of ["a2ing.token", "a2ing.name"]) localStorage.removeItem(key);
  sessionStorage.removeItem("a2ing.unticked");
  location.assign(state.session.sign_out_url ?? location.pathname);
}

// Another tab has signed in or out.
addEventListener("storage", ({ key }) => key === "a2ing.name" && location.reload());
