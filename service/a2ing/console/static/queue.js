// The page's copy of the queue. An answer leaves it at once, and comes back if it was not saved.

import { call } from "./api.js";
import { notify } from "./dom.js";

const MAX_SHOWN = 8;
const MAX_UNDO = 200;

export class Queue {
  // Outlasts a reload, or the page would find its own request reserved.
  person = (sessionStorage["a2ing.person"] ??= crypto.getRandomValues(new Uint32Array(2)).join());
  rows = [];
  classes = [];
  open = 0;
  dropped = 0;
  // What is on the screen never changes under a person's fingers: one request, or some of a cluster.
  shown = [];
  current = null;
  unticked = new Set();
  history = [];
  labelled = 0;
  #unsavedIds = [];
  #writes = Promise.resolve();
  #clock = 0;
  #fetching = Promise.resolve();
  #waiting = null;
  #touchedAt = new Map();
  #justNamed = new Map();
  #chosenByHand = false;

  // `onChange` is told whether someone else has taken the current request.
  constructor(onChange) {
    this.onChange = onChange;
  }

  // Includes the names given a moment ago, which the model is still learning.
  get knownClasses() {
    for (const [label, at] of this.#justNamed)
      if (Date.now() - at > 5000) this.#justNamed.delete(label);
    return [...new Set([...this.classes, ...this.#justNamed.keys()])];
  }

  get unsaved() {
    return this.#unsavedIds.length;
  }

  get ticked() {
    return this.shown.filter((row) => !this.unticked.has(row.request_id));
  }

  // Only a person who is `labelling` reserves what the page shows.
  refresh(labelling = true) {
    // One call at a time, and at most one waiting behind it.
    this.#waiting ??= this.#fetching
      .catch(() => {})
      .then(() => {
        this.#waiting = null;
        return (this.#fetching = this.#fetch(labelling));
      });
    return this.#waiting;
  }

  // The regular refresh reports failures.
  reserve() {
    this.refresh().catch(() => {});
  }

  async #fetch(labelling) {
    const sentAt = ++this.#clock;
    const cached = new Map(this.rows.map((row) => [row.request_id, row.parts]));
    const showing = labelling ? [...ids(this.shown), ...this.#unsavedIds.flat()] : [];
    const reply = await call("queue", { person: this.person, showing, cached: [...cached.keys()] });
    for (const [id, at] of this.#touchedAt) if (at < sentAt) this.#touchedAt.delete(id);
    // Of a request that was answered or undone meanwhile, the page knows best.
    const unsettled = new Set([...this.#touchedAt.keys(), ...this.#unsavedIds.flat()]);
    const touched = (row) => unsettled.has(row.request_id);
    const own = this.rows.filter(touched);
    const theirs = reply.requests.filter((row) => !touched(row));
    this.rows = [...own, ...theirs.map((row) => ({ parts: cached.get(row.request_id), ...row }))];
    this.open = reply.open + this.rows.length - reply.requests.length;
    this.classes = reply.classes;
    this.dropped = reply.dropped;
    const usable = new Set(ids(this.rows.filter((row) => this.#chosenByHand || !row.taken)));
    const before = this.current;
    this.#keepShown((row) => usable.has(row.request_id));
    this.onChange(Boolean(before) && before !== this.current);
    // Reserve a new choice without delay, before someone else is given it.
    if (labelling && ids(this.shown).some((id) => !showing.includes(id))) this.reserve();
    return reply;
  }

  select(row) {
    this.#show(row);
    this.#chosenByHand = row.taken;
    this.reserve();
    this.onChange();
  }

  step(by) {
    const inside = this.shown[this.shown.indexOf(this.current) + by];
    const edge = by > 0 ? this.shown.at(-1) : this.shown[0];
    const order = by > 0 ? this.rows : this.rows.toReversed();
    const beyond = order.slice(ids(order).indexOf(edge?.request_id) + 1);
    const next =
      inside ?? beyond.find((row) => !row.taken && !ids(this.shown).includes(row.request_id));
    if (next) this.select(next);
  }

  toggle(row) {
    if (!this.unticked.delete(row.request_id)) this.unticked.add(row.request_id);
    this.onChange();
  }

  answer(rows, label) {
    const entry = { rows, label };
    this.history = [...this.history.slice(1 - MAX_UNDO), entry];
    if (label !== null) this.#justNamed.set(label, Date.now());
    this.#count(entry, 1);
    const gone = ids(rows);
    this.rows = this.rows.filter((row) => !gone.includes(row.request_id));
    this.#keepShown((row) => !gone.includes(row.request_id));
    this.#write(gone, async () => {
      let saved = [];
      try {
        const receipt = await call("answer", { request_ids: gone, label });
        saved = receipt.saved;
        const other = receipt.refused.find((each) => each.label !== label);
        if (other) notify(`Someone else was first, and ${describe(other.label)}. Theirs stands.`);
      } catch (error) {
        notify(`Not saved: ${error.message}. The request stays in the queue.`);
        this.#justNamed.delete(label);
        this.#putBack(rows);
        if (!this.current) this.#show(rows[0]);
      }
      if (saved.length === rows.length) return;
      this.#count({ label, rows: rows.filter((row) => !saved.includes(row.request_id)) }, -1);
      entry.rows = rows.filter((row) => saved.includes(row.request_id));
      this.history = this.history.filter((each) => each.rows.length);
    });
  }

  undo() {
    const entry = this.history.pop();
    if (!entry) return;
    this.#justNamed.delete(entry.label);
    this.#putBack(entry.rows);
    this.shown = [];
    this.#show(entry.rows[0]);
    this.#write(ids(entry.rows), async () => {
      try {
        const receipt = await call("undo", { request_ids: ids(entry.rows), label: entry.label });
        this.#count(entry, -1);
        if (receipt.refused.length) notify("Not undone: someone has changed that answer since.");
      } catch (error) {
        this.history.push(entry);
        notify(`Not undone: ${error.message}.`);
      }
    });
  }

  #putBack(rows) {
    this.rows = [...rows, ...this.rows.filter((row) => !ids(rows).includes(row.request_id))];
  }

  #count({ rows, label }, sign) {
    this.open -= sign * rows.length;
    if (label !== null) this.labelled += sign * rows.length;
  }

  // One at a time, so that Kafka gets them in the order of the keys.
  #write(requestIds, work) {
    this.#unsavedIds.push(requestIds);
    this.onChange();
    this.#writes = this.#writes.then(work).then(() => {
      for (const id of this.#unsavedIds.shift()) this.#touchedAt.set(id, ++this.#clock);
      this.onChange();
      this.reserve();
    });
  }

  #keepShown(stays) {
    const place = this.shown.indexOf(this.current);
    const next = [...this.shown.slice(place), ...this.shown].find(stays);
    this.shown = this.shown.filter(stays);
    this.#show(next ?? this.rows.find((row) => !row.taken));
  }

  #show(row) {
    if (!ids(this.shown).includes(row?.request_id)) {
      const siblings = this.rows.filter(
        (each) => each === row || (row?.cluster && each.cluster === row.cluster && !each.taken),
      );
      const start = Math.floor(siblings.indexOf(row) / MAX_SHOWN) * MAX_SHOWN;
      this.shown = row ? siblings.slice(start, start + MAX_SHOWN) : [];
      this.unticked.clear();
      this.#chosenByHand = false;
    }
    const before = this.current;
    this.current = this.shown.find((each) => each.request_id === row?.request_id) ?? null;
    // A record that comes under the cursor gets the newest candidates.
    const fresh = this.rows.find((each) => each.request_id === row?.request_id);
    if (fresh && this.current !== before) this.current.candidates = fresh.candidates;
  }
}

export const ids = (rows) => rows.map((row) => row.request_id);
const describe = (label) => (label === null ? "skipped it" : `said “${label}”`);
