// What this person has done. An action is one key or click, and holds one change per record.
//
// A change is "sending" until the server finds it in Kafka, "waiting" until the service has read
// it, and then "applied" or "refused". It is stored before it is sent, and sent until the server
// replies: its id lets the server tell a repeat from a new change.

import { call } from "./api.js";
import { plural, quoted, sentence } from "./format.js";
import { notify, state, update } from "./state.js";

const MAX_ACTIONS = 200;
const RETRY_MS = 1000;

export const events = new EventTarget(); // "sent", and "settled" with the change as its detail

export const newId = () =>
  [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("-");
export const isSettled = (change) => change.state === "applied" || change.state === "refused";
const allChanges = () => state.actions.flatMap((action) => action.changes);
export const unsettled = () => allChanges().filter((change) => !isSettled(change));
export const unsent = () => allChanges().filter((change) => change.state === "sending");

// One entry per action, so that tabs do not overwrite each other's.
const prefix = () => `a2ing.action.${JSON.stringify([state.session.name, state.person])}.`;

function store(action) {
  try {
    localStorage.setItem(prefix() + action.id, JSON.stringify(action));
  } catch {
    notify("The browser's storage is full, so a reload will forget this change.");
  }
}

export function loadActions() {
  const actions = Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix()))
    .map((key) => JSON.parse(localStorage.getItem(key)));
  update({ actions: actions.sort((a, b) => a.at - b.at) });
  send();
}

export function perform(changes, details = {}) {
  const action = {
    id: newId(),
    at: Math.max(Date.now(), (state.actions.at(-1)?.at ?? 0) + 1),
    changes: changes.map((change) => ({ ...change, id: newId(), state: "sending" })),
    ...details,
  };
  state.actions.push(action);
  store(action);
  while (state.actions.length > MAX_ACTIONS && state.actions[0].changes.every(isSettled))
    localStorage.removeItem(prefix() + state.actions.shift().id);
  send();
  return action;
}

const delivered = new WeakSet();
let sending = false;

// One action at a time, so that Kafka gets them in the order of the keys.
async function send() {
  if (sending) return;
  sending = true;
  const isDue = (action) =>
    !delivered.has(action) && action.changes.some((change) => change.state === "sending");
  for (let action; (action = state.actions.find(isDue));) {
    const changes = action.changes.filter((change) => change.state === "sending");
    try {
      const { refused } = await call("changes", { by: state.person, changes });
      delivered.add(action);
      refuse(refused);
    } catch (error) {
      // Only the server's own verdict on the content is final. After any other failure, the
      // change may have been written.
      if (error.status === 400) refuse(changes.map(({ id }) => [id, error.message]));
      else await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    events.dispatchEvent(new Event("sent"));
  }
  sending = false;
}

function refuse(reasons) {
  noteOutcomes(Object.fromEntries(reasons.map(([id, error]) => [id, { state: "refused", error }])));
}

export function noteOutcomes(outcomes) {
  for (const action of state.actions) {
    const moved = action.changes.filter(
      (change) => !isSettled(change) && (outcomes[change.id] ?? change).state !== change.state,
    );
    if (!moved.length) continue;
    for (const change of moved) Object.assign(change, outcomes[change.id]);
    store(action);
    for (const change of moved.filter(isSettled))
      events.dispatchEvent(new CustomEvent("settled", { detail: change }));
    const refused = moved.filter((change) => change.state === "refused");
    if (refused.length)
      notify(`Refused: ${describe(refused)}. ${sentence(refused[0].error)}`, true);
  }
}

// A waiting change that the server no longer finds has gone with its topic, and is sent again.
export function resendMissing(ids) {
  for (const action of state.actions) {
    const missing = action.changes.filter(
      ({ id, state }) => state === "waiting" && ids.includes(id),
    );
    for (const change of missing) change.state = "sending";
    if (missing.length) delivered.delete(action);
  }
  send();
}

function inverseOf(change) {
  const { kind, request_id, key, label, was } = change;
  if (change.state === "refused") return null;
  if (kind === "answer") return { kind: "reopen", request_id, was: label };
  if (kind === "relabel" && label !== null && label !== was)
    return { kind, key, label: was, was: label, creates: true };
  if (kind === "rename" && !change.merge) return { kind, old: change.to, to: change.old };
  return null;
}

// Undo walks back through the actions, and stops at one that cannot be undone.
export function nextToUndo() {
  const undone = new Set(state.actions.map((action) => action.undoes));
  const last = state.actions.findLast(
    (action) => !action.undoes && !undone.has(action.id) && stateOf(action.changes) !== "refused",
  );
  return last?.changes.some(inverseOf) ? last : null;
}

export function undo() {
  const action = nextToUndo();
  return action && perform(action.changes.map(inverseOf).filter(Boolean), { undoes: action.id });
}

export function stateOf(changes) {
  const states = new Set(changes.map((change) => change.state));
  if (states.has("sending")) return "sending";
  if (states.has("waiting")) return "waiting";
  return states.size > 1 ? "partly refused" : [...states][0];
}

export function describe(changes) {
  const [{ kind, label, was, old, to, merge, summary }] = changes;
  const records = plural(changes.length, "record");
  const labels = plural(changes.length, "label");
  switch (kind) {
    case "answer":
      return label === null ? `skip ${records}` : `label ${records} ${quoted(label)}`;
    case "reopen":
      return was === null ? `undo skipping ${records}` : `undo ${quoted(was)} on ${records}`;
    case "relabel":
      if (label === null) return `retract ${labels}`;
      return changes.every((each) => each.label === each.was)
        ? `keep ${labels}`
        : changes.every((each) => each.label === label)
          ? `change ${labels} to ${quoted(label)}`
          : `restore ${labels}`;
    case "rename":
      return merge ? `merge “${old}” into “${to}”` : `rename “${old}” to “${to}”`;
    default:
      return `revert ${summary}`;
  }
}

// The server's classes, as they will be after the changes that it has not seen yet.
export function knownClasses() {
  const classes = new Set(state.classes);
  for (const { kind, label, old, to } of unsent()) {
    if (kind === "rename" && classes.delete(old)) classes.add(to);
    else if (label && label !== state.session.junk) classes.add(label);
  }
  return [...classes];
}

addEventListener("beforeunload", (event) => {
  const isUndelivered = (action) => !delivered.has(action) && stateOf(action.changes) === "sending";
  if (state.actions.some(isUndelivered)) event.preventDefault();
});
