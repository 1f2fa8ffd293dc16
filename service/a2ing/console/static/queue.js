// Which requests are open and on the screen, and what an answer applies to.

import { events, knownClasses, perform, undo, unsent } from "./changes.js";
import { byName } from "./format.js";
import { notify, state, update } from "./state.js";

const MAX_CANDIDATES = 4;
const MAX_REMEMBERED = 400;
// A key or click this soon after a poll changed the screen was meant for what stood there before.
const REACTION_MS = 600;

// No more members of a cluster are answered at once than fit on the screen.
const mostShown = () => (matchMedia("(max-width: 700px), (max-height: 500px)").matches ? 3 : 8);
const row = (id) => state.requests.get(id);
export const currentRequest = () => row(state.current);
export const groupOf = (request) => request.cluster ?? request.request_id;

// The server's queue, as it will be after the changes that it has not seen yet.
export function openIds() {
  let ids = state.order;
  for (const { kind, request_id } of unsent()) {
    if (!request_id) continue;
    ids = ids.filter((id) => id !== request_id);
    if (kind === "reopen") ids = [request_id, ...ids];
  }
  return ids;
}

export const openRequests = () => openIds().map(row).filter(Boolean);
export const openCount = () => state.open + openIds().length - state.order.length;
export const isClosedByOthers = () => Boolean(state.current) && !openIds().includes(state.current);

// The ticked members of a cluster; otherwise the request on view.
export function targets() {
  if (!currentRequest() || isClosedByOthers()) return [];
  const ticked = state.shown.filter((id) => !state.unticked.has(id));
  return ticked.length ? ticked : [state.current];
}

// The name that this person has just given to the cluster leads, before the model has learned it.
export function candidates() {
  const request = currentRequest();
  if (!request) return [];
  const named =
    request.cluster && state.actions.findLast((each) => each.cluster === request.cluster);
  const known = new Set(knownClasses());
  const guesses = request.candidates.filter(({ label }) => known.has(label));
  const label = named?.changes?.[0].label;
  if (!known.has(label)) return guesses.slice(0, MAX_CANDIDATES);
  const lead = { ...guesses.find((each) => each.label === label), label, named: true };
  return [lead, ...guesses.filter((each) => each.label !== label)].slice(0, MAX_CANDIDATES);
}

export const draft = () =>
  (currentRequest() && state.drafts.get(groupOf(currentRequest()))) ?? { text: "" };

export function setDraft(draft) {
  if (currentRequest()) state.drafts.set(groupOf(currentRequest()), draft);
  update();
}

// The order in which requests come up: those that the person has passed over come last.
export function upcoming() {
  const free = openRequests().filter(
    (each) => !each.taken && !state.shown.includes(each.request_id),
  );
  const isPassed = (each) => state.passed.has(groupOf(each));
  return [...free.filter((each) => !isPassed(each)), ...free.filter(isPassed)];
}

function show(request) {
  if (!state.shown.includes(request?.request_id)) {
    const members = openRequests().filter(
      (each) => request && groupOf(each) === groupOf(request) && each.taken === request.taken,
    );
    const size = mostShown();
    const start = size * Math.floor(members.indexOf(request) / size);
    state.shown = members.slice(start, start + size).map((each) => each.request_id);
    state.chosenByHand = false;
  }
  state.current = request?.request_id ?? null;
}

function keepShown(stays) {
  const place = state.shown.indexOf(state.current);
  const next = [...state.shown.slice(place), ...state.shown].find(stays);
  state.shown = state.shown.filter(stays);
  if (next) state.current = next;
  else show(upcoming()[0]);
}

export function select(id) {
  if (openIds().includes(id) && row(id)) show(row(id));
  // It lies beyond the head of the queue, and the next poll brings it.
  else Object.assign(state, { shown: [id], current: id });
  update({ chosenByHand: true, queueOpen: false });
  events.dispatchEvent(new Event("sent"));
}

export function neighbour(by) {
  const inside = state.shown[state.shown.indexOf(state.current) + by];
  if (inside) return inside;
  const order = by > 0 ? openRequests() : openRequests().reverse();
  const place = order.findIndex((each) => each.request_id === state.current);
  const isOther = (each) => !each.taken && !state.shown.includes(each.request_id);
  return order.slice(place + 1).find(isOther)?.request_id;
}

export function step(by) {
  const id = neighbour(by);
  if (id && by > 0 && currentRequest()) state.passed.add(groupOf(currentRequest()));
  if (id) select(id);
}

export function moveOn() {
  if (draft().text) notify("Your answer was not saved: someone else had dealt with that request.");
  keepShown(() => false);
  update();
}

export function tick(ids, ticked) {
  for (const id of ids) state.unticked[ticked ? "delete" : "add"](id);
  const newest = [...state.unticked].slice(-MAX_REMEMBERED);
  sessionStorage.setItem("a2ing.unticked", JSON.stringify(newest));
  update();
}

const offer = () => ({ ids: targets().join(), labels: candidates().map((each) => each.label) });

function hasJustChanged(label) {
  if (!state.replaced || Date.now() - state.replaced.at > REACTION_MS || draft().text) return false;
  const [before, now] = [state.replaced, offer()];
  return before.ids !== now.ids || before.labels.indexOf(label) !== now.labels.indexOf(label);
}

// A null label skips.
export function answer(label, creates = false) {
  const ids = targets();
  if (!ids.length) return;
  if (hasJustChanged(label)) return notify("The screen changed just then, so nothing was saved.");
  const request = currentRequest();
  const changes = ids.map((request_id) => ({ kind: "answer", request_id, label, creates }));
  const namesCluster = ids.some((id) => !state.unticked.has(id));
  perform(changes, { cluster: namesCluster ? request.cluster : null });
  state.drafts.delete(groupOf(request));
  keepShown((id) => !ids.includes(id));
  update({ replaced: null });
}

export function undoLast() {
  const action = undo();
  if (!action) return;
  const ids = action.changes.map((change) => change.request_id).filter(Boolean);
  if (ids.length) {
    // The members that were left unticked return to the screen with the rest.
    const cluster = row(ids[0])?.cluster;
    const left = openRequests().filter(
      (each) => cluster && each.cluster === cluster && state.unticked.has(each.request_id),
    );
    const shown = new Set([...ids, ...left.map((each) => each.request_id)]);
    Object.assign(state, {
      shown: [...shown].slice(0, Math.max(ids.length, mostShown())),
      current: ids[0],
    });
  }
  update({ chosenByHand: true, replaced: null });
}

// Takes a poll's queue in. `noteOutcomes` runs in the middle, as it too changes what is open.
export function receive(reply, noteOutcomes) {
  const before = state.connected && state.view === "label" ? offer() : null;
  for (const fresh of reply.requests) {
    const old = row(fresh.request_id);
    state.requests.delete(fresh.request_id);
    state.requests.set(fresh.request_id, { parts: old?.parts ?? [], ...fresh });
  }
  for (const id of state.requests.keys()) {
    if (state.requests.size <= MAX_REMEMBERED) break;
    if (id !== state.current) state.requests.delete(id);
  }
  const { classes, open, dropped } = reply;
  const order = reply.requests.map((each) => each.request_id);
  Object.assign(state, { classes: classes.sort(byName), open, dropped, order });
  noteOutcomes();

  const stillOpen = new Set(openIds());
  const mayStay = state.chosenByHand || draft().text;
  // A request that someone else has answered stays on view, so that keys meant for it hit no other.
  const isHeld = before && currentRequest() && !state.shown.some((id) => stillOpen.has(id));
  if (isHeld) state.shown = [state.current];
  else keepShown((id) => stillOpen.has(id) && (mayStay || !row(id)?.taken));
  if (before && JSON.stringify(before) !== JSON.stringify(offer()))
    state.replaced = { ...before, at: Date.now() };
}

// A refused name is there again when its request comes back.
events.addEventListener("settled", ({ detail: { kind, state: outcome, request_id, label } }) => {
  const isName = label && label !== state.session.junk;
  if (kind === "answer" && outcome === "refused" && isName && row(request_id))
    state.drafts.set(groupOf(row(request_id)), { text: label });
});
