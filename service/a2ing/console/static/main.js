// Starts the page, and follows its address.

import "./repeats.js";
import { html } from "./html.js";
import { poll, pollWithToken } from "./poll.js";
import { openCount, select } from "./queue.js";
import { onUpdate, state, update } from "./state.js";
import { render } from "./vendor/preact.js";
import { App } from "./views/app.js";

onUpdate(() => {
  render(html`<${App} />`, document.getElementById("app"));
  const open = state.connected && openCount();
  document.title = `${open ? `(${open}) ` : ""}a2ing console`;
});

function followAddress() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) {
    history.replaceState(null, "", location.pathname);
    return pollWithToken(token);
  }
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const view = ["labels", "overview"].includes(name) ? name : "label";
  const { request, doubtful, ...filters } = Object.fromEntries(new URLSearchParams(query));
  if (view === "labels") {
    if (query) state.filters = { ...filters, doubtful: doubtful !== undefined };
    state.results = null;
  }
  if (query) history.replaceState(null, "", `#/${view}`);
  update({ view, dialog: null });
  if (request) select(request);
  poll();
}

addEventListener("hashchange", followAddress);
update();
followAddress();
