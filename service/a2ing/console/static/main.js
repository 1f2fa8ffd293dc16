// Chooses the view, and keeps it fresh.

import { Unauthorised, hasToken, setToken } from "./api.js";
import { $ } from "./dom.js";
import { queue } from "./labelling.js";
import { refreshOverview } from "./overview.js";

const REFRESH_MS = 1000;

let signedOut = false;
let refreshing = false;
let timer;

function showView() {
  const view = signedOut ? "sign-in" : location.hash === "#overview" ? "overview" : "label";
  if (!$(view).hidden) return;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = String(link.hash === `#${view}`);
  $(view).querySelector("#name, #token")?.focus();
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  clearTimeout(timer);
  const view = location.hash;
  let trouble = null;
  try {
    const reply = await queue.refresh(view !== "#overview");
    signedOut = false;
    trouble = reply.trouble;
    $("deployment").textContent = reply.name;
    document.title = `${reply.open ? `(${reply.open}) ` : ""}a2ing console`;
    showView();
    if (!$("overview").hidden) await refreshOverview();
  } catch (error) {
    signedOut = error instanceof Unauthorised;
    if (signedOut) $("token-refused").hidden = !hasToken();
    else trouble = error.message;
    showView();
  }
  Object.assign($("trouble"), { textContent: trouble, hidden: !trouble });
  refreshing = false;
  // A hidden page stops asking, which frees its requests for other people.
  if (!signedOut && !document.hidden)
    timer = setTimeout(refresh, view === location.hash ? REFRESH_MS : 0);
}

function followAddress() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) {
    setToken(token);
    history.replaceState(null, "", location.pathname);
  }
  showView();
  refresh();
}

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken($("token").value);
  refresh();
});
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", refresh);
followAddress();
