// Drawing the queue's list and the record in front of the person.

import { $, ago, el, plural, redraw } from "./dom.js";
import { inBrief, inFull } from "./meta.js";
import { ids } from "./queue.js";

const REASONS = {
  novel: ["Unfamiliar", "Unlike every class that the model knows."],
  uncertain: ["Uncertain", "The model cannot decide between classes."],
  random: ["Spot check", "Chosen at random, to measure the model's accuracy."],
};

const reasonOf = (row) =>
  Object.hasOwn(REASONS, row.reason) ? REASONS[row.reason] : [row.reason, ""];

function sectionOf(row) {
  if (row.cluster) return "Suspected new classes";
  return row.lapsed ? "No longer awaited, still useful" : "Questions";
}

export function drawList(queue) {
  const groups = [...Map.groupBy(queue.rows, (row) => row.cluster ?? row.request_id).values()];
  const isCurrent = (group) => ids(group).includes(queue.current?.request_id);
  const state = groups.map((group) => [
    ids(group),
    isCurrent(group),
    group[0].cluster_size,
    group[0].lapsed,
    group.map((row) => row.taken),
  ]);
  const more =
    queue.open -
    groups.reduce((sum, group) => sum + (group[0].cluster ? group[0].cluster_size : 1), 0);
  const changed = redraw($("queue"), [state, more, queue.dropped], () => [
    ...groups.flatMap((group, place) => {
      const [first] = group;
      const opens = !place || sectionOf(groups[place - 1][0]) !== sectionOf(first);
      const free = group.find((row) => !row.taken);
      const tag = !free
        ? "Someone is on it"
        : first.cluster
          ? plural(first.cluster_size, "record")
          : reasonOf(first)[0];
      const item = el(
        `button.item${free ? "" : ".taken"}`,
        {
          tabIndex: -1,
          ariaCurrent: String(isCurrent(group)),
          onclick: () => queue.select(free ?? first),
        },
        inBrief(first),
        el(`small${first.reason === "novel" ? ".novel" : ""}`, {}, tag),
      );
      return [opens && el("h3", {}, sectionOf(first)), item];
    }),
    more > 0 && el("p.muted", {}, `and ${more.toLocaleString("en")} more`),
    queue.dropped > 0 &&
      el("p.muted", {}, `${plural(queue.dropped, "older request")} did not fit.`),
  ]);
  if (changed && !$("queue").matches(":hover")) {
    $("queue").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }
}

export function drawRecord(queue) {
  const { current, shown } = queue;
  $("empty").hidden = Boolean(current);
  $("record").hidden = !current;
  $("empty").firstElementChild.textContent =
    queue.open > 0 ? "Others are on the open requests" : "No open requests";
  if (!current) return;
  const [title, explanation] = current.cluster
    ? ["Suspected new class", "These resemble each other, and no class that the model knows."]
    : reasonOf(current);
  redraw($("record"), [current.request_id, ids(shown), [...queue.unticked]], () => [
    el(
      "div.heading",
      {},
      el(`span.badge${current.cluster || current.reason === "novel" ? ".novel" : ""}`, {}, title),
      el("span.muted", {}, explanation),
      el("span.muted.when", {}, `asked ${ago(current.asked_at)}`),
    ),
    inFull(current),
    shown.length > 1 &&
      el(
        "div.members",
        {},
        shown.map((row) => member(queue, row)),
      ),
  ]);
}

function member(queue, row) {
  const checked = !queue.unticked.has(row.request_id);
  return el(
    `div.member${checked ? "" : ".unticked"}`,
    { ariaCurrent: String(row === queue.current) },
    el("input", {
      type: "checkbox",
      checked,
      tabIndex: -1,
      ariaLabel: `Include ${row.id}`,
      onchange: () => queue.toggle(row),
    }),
    el("button", { tabIndex: -1, onclick: () => queue.select(row) }, inBrief(row)),
  );
}
