// Keeps the state fresh: the queue, the fate of this person's changes, and the view that is open.

import { call, storedToken } from "./api.js";
import { events, newId, noteOutcomes, resendMissing, unsent, unsettled } from "./changes.js";
import { receive, upcoming } from "./queue.js";
import { refreshResults } from "./search.js";
import { isSignedIn, openSession, tryToken } from "./session.js";
import { state, update } from "./state.js";

const IDLE_MS = 1000;
const BUSY_MS = 200;
const OVERVIEW_MS = 2000;
const MAX_IDS = 1000;

// Outlasts a reload, or the page would find its own request reserved.
const tab = (sessionStorage["a2ing.tab"] ??= newId());
let running = false;
let wanted = false;
let timer;
let linkedToken = null;

export function pollWithToken(token) {
  linkedToken = token;
  poll();
}

// One at a time, so that replies are applied in order.
export async function poll() {
  wanted = running;
  if (running) return;
  running = true;
  clearTimeout(timer);
  try {
    if (linkedToken) await tryToken(linkedToken);
    linkedToken = null;
    if (!state.session) await openSession();
    if (isSignedIn()) await refresh();
    else update({ trouble: null });
  } catch (error) {
    if (error.status === undefined) reportError(error);
    if (error.status !== 401) update({ connected: false, trouble: error.message });
    else {
      const tokenRefused = state.tokenRefused || Boolean(storedToken());
      update({ connected: false, trouble: null, needsToken: true, tokenRefused });
    }
  }
  running = false;
  const isBusy = !state.trouble && unsettled().length;
  // A hidden page stops asking, which frees its requests for other people.
  if (wanted) poll();
  else if (!state.needsToken && !document.hidden)
    timer = setTimeout(poll, isBusy ? BUSY_MS : IDLE_MS);
}

async function refresh() {
  const labelling = state.view === "label";
  const answered = unsent().flatMap((change) => change.request_id ?? []);
  const showing = labelling ? [...state.shown, ...answered].slice(0, MAX_IDS) : [];
  const next = upcoming().map((each) => each.request_id);
  const changes = unsettled()
    .map((change) => change.id)
    .slice(0, MAX_IDS);
  const reply = await call("poll", {
    tab,
    showing,
    explain: labelling ? [state.current ?? [], next].flat().slice(0, 3) : [],
    cached: state.order,
    changes,
  });
  // A reply that was asked for before this choice may leave it out, as if it had been answered.
  if (labelling && state.shown.some((id) => !showing.includes(id) && !isIn(reply, id))) {
    wanted = true;
    return;
  }
  resendMissing(changes.filter((id) => !reply.outcomes[id]));
  receive(reply, () => noteOutcomes(reply.outcomes));
  const { trouble, waiting, revision } = reply;
  update({ connected: true, trouble, waiting, revision });
  // Reserve a new choice without delay, before someone else is given it.
  if (labelling && state.shown.some((id) => !showing.includes(id))) wanted = true;
  if (state.view === "labels") refreshResults();
  if (state.view === "overview") refreshOverview();
}

const isIn = (reply, id) => reply.requests.some((each) => each.request_id === id);

let overviewDueAt = 0;

// Beside the poll, since a large model takes a while to draw. The poll reports any failure.
async function refreshOverview() {
  if (Date.now() < overviewDueAt) return;
  overviewDueAt = Infinity;
  try {
    update({ overview: await call("overview") });
    update({ graph: await call("graph") });
    // Last, since it has every label checked against the others.
    update({ doubtful: (await call("labels", { doubtful: true })).total });
  } catch (error) {
    if (![0, 401, 503].includes(error.status)) update({ trouble: error.message });
  }
  overviewDueAt = Date.now() + OVERVIEW_MS;
}

events.addEventListener("sent", () => state.trouble || poll());
events.addEventListener("settled", () => overviewDueAt < Infinity && (overviewDueAt = 0));
document.addEventListener("visibilitychange", poll);
