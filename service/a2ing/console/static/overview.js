// The overview: figures, classes, suspect labels and events, and renaming.

import { call } from "./api.js";
import { $, ago, el, notify, percent, plural, redraw } from "./dom.js";
import { colourOf, drawGraph } from "./graph.js";
import { inBrief } from "./meta.js";
import { similarTo, tidy } from "./names.js";

const CONFIRMED = "a2ing.confirmed";
const MAX_CONFIRMED = 500;

let counts = new Map();
let renaming;

export async function refreshOverview() {
  const overview = await call("overview");
  counts = new Map(
    overview.classes.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })),
  );
  drawFigures(overview);
  drawClasses();
  drawSuspects(overview.suspects);
  drawEvents(overview.events);
  drawGraph(await call("graph"), [...counts.keys()]);
}

const orElse = (items, text) => (items.length ? items : el("p.muted", {}, text));

function drawFigures({ nodes, pending, accuracy }) {
  const figures = [
    [counts.size, "classes"],
    [[...counts.values()].reduce((sum, count) => sum + count, 0), "labels held"],
    [nodes, "nodes"],
    [pending, "requests awaited"],
    [accuracy === null ? "–" : percent(accuracy), "right in spot checks"],
  ];
  redraw($("figures"), figures, () =>
    figures.map(([value, name]) =>
      el("div.panel", {}, el("strong", {}, value.toLocaleString("en")), el("span.muted", {}, name)),
    ),
  );
}

function drawClasses() {
  const [names, max] = [[...counts.keys()], Math.max(...counts.values())];
  const row = ([label, value]) => {
    const dot = el("span.dot");
    dot.style.background = colourOf(label, names);
    const rename = el(
      "button",
      { ariaLabel: `Rename or merge ${label}`, onclick: () => openRename(label) },
      "Rename or merge",
    );
    return el(
      "div.row",
      {},
      dot,
      el("bdi.grow", {}, label),
      el("meter", { max, value }),
      el("span.number", {}, String(value)),
      rename,
    );
  };
  redraw($("classes"), [...counts], () =>
    orElse([...counts].map(row), "The model has no classes yet."),
  );
}

const confirmed = () => JSON.parse(localStorage.getItem(CONFIRMED) ?? "[]");

function drawSuspects(suspects) {
  const open = suspects.filter(({ key, label }) => !confirmed().includes(key + label));
  const row = (suspect) => {
    const { key, label, likelier } = suspect;
    const act = (work) => async () => {
      try {
        await work();
        element.hidden = true;
      } catch (error) {
        notify(`Not saved: ${error.message}.`);
      }
    };
    const keep = () =>
      localStorage.setItem(
        CONFIRMED,
        JSON.stringify([key + label, ...confirmed()].slice(0, MAX_CONFIRMED)),
      );
    const element = el(
      "div.row.suspect",
      {},
      el("span.grow", { title: `id ${suspect.id}` }, inBrief(suspect)),
      el("small", { title: "The chance that the label is wrong" }, percent(suspect.doubt)),
      el("button", { onclick: act(keep) }, "Keep ", el("b", {}, label)),
      el(
        "button",
        { onclick: act(() => call("correct", { key, label: likelier })) },
        "Change to ",
        el("b", {}, likelier),
      ),
      el("button", { onclick: act(() => call("correct", { key, label: null })) }, "Retract"),
    );
    return element;
  };
  redraw($("suspects"), open, () => orElse(open.map(row), "No label looks wrong."));
}

function drawEvents(events) {
  const row = ({ type, label, records, examples, at }) =>
    el(
      "div.row",
      {},
      type === "class_learned"
        ? el("span", {}, "Learned ", el("b", {}, label))
        : el("span.novel", {}, `New class suspected in ${plural(records, "record")}`),
      el("span.grow.examples", {}, examples.filter((each) => each.id).map(inBrief)),
      el("small", {}, ago(at)),
    );
  const state = events.map((event) => [event.event_id, ago(event.at)]);
  redraw($("events"), state, () => orElse(events.map(row), "Nothing has happened yet."));
}

function openRename(label) {
  renaming = label;
  $("rename-title").textContent = `Rename or merge “${label}”`;
  $("class-names").replaceChildren(
    ...[...counts.keys()].filter((each) => each !== label).map((value) => el("option", { value })),
  );
  $("rename-to").value = label;
  explainRename();
  $("rename").showModal();
  $("rename-to").select();
}

function explainRename() {
  const to = tidy($("rename-to").value);
  const merges = to !== renaming && counts.has(to);
  const [similar] = similarTo(
    to,
    [...counts.keys()].filter((each) => each !== renaming),
  );
  $("rename-confirm").textContent = merges ? "Merge" : "Rename";
  $("rename-confirm").disabled = !to || to === renaming;
  $("rename-effect").className = merges ? "bad" : "muted";
  $("rename-effect").textContent = merges
    ? `This moves ${plural(counts.get(renaming) ?? 0, "label")} into “${to}”. A merge cannot be undone.`
    : similar
      ? `Did you mean “${similar}”?`
      : "Give the name of another class to merge into it.";
}

$("rename-to").addEventListener("input", explainRename);
$("rename-cancel").addEventListener("click", () => $("rename").close());
$("rename").addEventListener("submit", async (event) => {
  event.preventDefault();
  $("rename").close();
  await call("rename", { rename: renaming, to: $("rename-to").value }).catch((error) =>
    notify(`Not renamed: ${error.message}.`),
  );
});
