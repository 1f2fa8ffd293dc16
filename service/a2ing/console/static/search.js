// The list of labels. Its rows stay where they are until the person searches again, so that a
// click never lands on a row that has just moved under the pointer.

import { call } from "./api.js";
import { events, isSettled, perform, unsettled } from "./changes.js";
import { secondsOf } from "./format.js";
import { state, update } from "./state.js";

export const PAGE = 50;

let newest = 0;
let searching = false;

export async function search(filters = state.filters, offset = 0) {
  const number = ++newest;
  searching = true;
  update({ filters });
  const { since, until, ...rest } = filters;
  const query = { ...rest, since: secondsOf(since), until: secondsOf(until), offset };
  const results = await call("labels", query).catch((error) => ({ error: error.message }));
  if (number !== newest) return;
  searching = false;
  if (offset && results.rows?.length === 0) return search(filters);
  update({ results: { ...results, offset, at: Date.now() }, selected: new Set() });
}

// The newest change that this person has made to a row since it was listed, or that is unsettled.
export function changesByKey() {
  const recent = state.actions.filter((action) => action.at >= state.results.at);
  const changes = [...unsettled(), ...recent.flatMap((action) => action.changes)];
  return new Map(changes.map((change) => [change.key, change]));
}

export async function refreshResults() {
  const { results } = state;
  if (searching) return;
  if (!results?.rows || (!results.rows.length && results.revision !== state.revision))
    return search();
  const changes = changesByKey();
  const isDone = (row) => changes.get(row.key)?.state === "applied";
  if (state.filters.doubtful && results.rows.length && results.rows.every(isDone))
    return search(state.filters, results.offset);
  // Only the rows that this person has changed follow the store.
  const settled = results.rows.filter(
    (row) => changes.has(row.key) && isSettled(changes.get(row.key)),
  );
  const keys = settled.map((row) => row.key);
  const asOf = JSON.stringify([state.revision, keys.map((key) => changes.get(key).id)]);
  if (!keys.length || asOf === results.asOf) return;
  const fresh = await call("labels", { keys }).catch(() => null);
  if (!fresh) return;
  results.asOf = asOf;
  const current = (row) =>
    fresh.rows.find((each) => each.key === row.key) ?? { ...row, retracted: true };
  results.rows = results.rows.map((row) => (keys.includes(row.key) ? current(row) : row));
  update();
}

// `rows` are as the person saw them: the service refuses a change if the label is another by now.
export function relabel(rows, labelOf, creates = false) {
  perform(
    rows.map((row) => ({
      kind: "relabel",
      key: row.key,
      was: row.label,
      label: labelOf(row),
      creates,
    })),
  );
  update({ selected: new Set(), dialog: null });
}

events.addEventListener("settled", ({ detail: { kind, state: outcome } }) => {
  if (["rename", "revert"].includes(kind) && outcome === "applied") state.results = null;
});
