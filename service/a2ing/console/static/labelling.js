// The labelling view: the class field, its options and the keys.

import { drawList, drawRecord } from "./cards.js";
import { $, el, notify, percent, plural, redraw } from "./dom.js";
import { optionsFor, tidy } from "./names.js";
import { Queue } from "./queue.js";

// A key that was meant for a record which has just been taken away must not label the next.
const OVERTAKEN_PAUSE_MS = 700;

const field = $("name");
let options = [];
let marked = 0;
let optionsKey;
let pausedUntil = 0;

export const queue = new Queue((overtaken) => {
  if (overtaken) {
    pausedUntil = Date.now() + OVERTAKEN_PAUSE_MS;
    if (field.value) notify("Someone else took that request.");
    field.value = "";
  }
  draw();
});

const numbersAreKeys = () => !queue.knownClasses.some((label) => /^\d/.test(label));

function draw() {
  drawList(queue);
  drawRecord(queue);
  drawOptions();
  const cluster = queue.shown.length > 1;
  $("answer").classList.toggle("cluster", cluster);
  $("whole-cluster").hidden = !cluster;
  $("all-shown-text").textContent = `Label all ${queue.ticked.length} ticked records at once`;
  $("skip").disabled = !queue.current;
  $("undo").disabled = !queue.history.length;
  $("open-count").textContent = Math.max(0, queue.open).toLocaleString("en");
  $("labelled").textContent = queue.labelled ? `${plural(queue.labelled, "label")} given` : "";
  const last = queue.history.at(-1);
  const what =
    last && (last.rows.length > 1 ? plural(last.rows.length, "record") : "the last record");
  $("last").textContent = !last
    ? ""
    : last.label === null
      ? `Skipped ${what}`
      : `Labelled ${what} “${last.label}”`;
  $("last").ariaBusy = String(queue.unsaved > 0);
}

function drawOptions() {
  const typed = tidy(field.value);
  const key = JSON.stringify([queue.current?.request_id, typed]);
  if (key !== optionsKey) {
    optionsKey = key;
    const candidates =
      queue.current?.candidates.map((each) => ({ ...each, kind: "candidate" })) ?? [];
    options = typed ? optionsFor(typed, queue.knownClasses) : candidates;
    marked = options[0]?.kind === "similar" ? -1 : 0;
  }
  const prefix = numbersAreKeys() ? "" : "F";
  redraw($("options"), [key, marked, prefix], () =>
    options.map((each, place) => option(each, place, prefix)),
  );
  field.setAttribute("aria-activedescendant", options[marked] ? `option-${marked}` : "");
}

function option({ label, kind, probability }, place, keyPrefix) {
  const lead = { similar: "Did you mean", new: "New class" }[kind];
  return el(
    `div.option.${kind}`,
    {
      id: `option-${place}`,
      role: "option",
      ariaSelected: String(place === marked),
      onclick: (event) => answer(label, event.shiftKey),
    },
    kind === "candidate" && el("kbd", {}, `${keyPrefix}${place + 1}`),
    lead && el("small", {}, `${lead} `),
    el("bdi", {}, label),
    probability != null && [
      el("meter", { value: probability }),
      el("small.share", {}, percent(probability)),
    ],
  );
}

function answer(label, wholeCluster) {
  const all = queue.shown.length > 1 && (wholeCluster || $("all-shown").checked);
  const rows = all ? queue.ticked : [queue.current];
  if (!rows[0] || Date.now() < pausedUntil) return;
  field.value = "";
  $("all-shown").checked = false;
  queue.answer(rows, label);
}

function undo() {
  field.value = "";
  queue.undo();
}

function mark(by) {
  if (options.length) marked = (Math.max(marked + by, -1) + options.length) % options.length;
  drawOptions();
}

function fill(text) {
  field.value = text;
  drawOptions();
}

// Returns what the key does, or nothing if it belongs to the text field or the browser.
function actionFor({ key, code, shiftKey, ctrlKey, metaKey, altKey }) {
  const empty = !field.value;
  if (altKey) return null;
  if (ctrlKey || metaKey) {
    const letter = key.toLowerCase();
    if (letter === "s") return () => answer(null, shiftKey);
    if (letter === "z" && empty && !shiftKey) return undo;
    if (letter === "x" && empty && queue.shown.length > 1) return () => queue.toggle(queue.current);
    return null;
  }
  // Shift turns the digit into a sign, so then the key is known only by its place.
  const digit =
    numbersAreKeys() &&
    (shiftKey && queue.shown.length > 1 ? code.match(/^Digit(\d)$/) : key.match(/^(\d)$/));
  const chosen = empty && options[(key.match(/^F(\d)$/) ?? digit)?.[1] - 1];
  if (chosen) return () => answer(chosen.label, shiftKey && key !== digit?.[1]);
  if (key === "Enter")
    return () => (options[marked] ? answer(options[marked].label, shiftKey) : mark(1));
  if (key === "ArrowDown" || key === "ArrowUp") return () => mark(key === "ArrowDown" ? 1 : -1);
  if (empty && (key === "ArrowRight" || key === "ArrowLeft"))
    return () => queue.step(key === "ArrowRight" ? 1 : -1);
  if (key === "Escape") return () => fill("");
  const completion = options[Math.max(marked, 0)]?.label;
  if (key === "Tab" && !empty && !shiftKey && completion && completion !== field.value)
    return () => fill(completion);
  return null;
}

document.addEventListener("keydown", (event) => {
  const onControl = event.target !== field && event.target.matches("a, button, input");
  if (
    $("label").hidden ||
    event.isComposing ||
    (onControl && ["Enter", " ", "Tab"].includes(event.key))
  )
    return;
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    // A key held down must not label a run of records unseen.
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  } else if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) {
    field.focus();
  }
});

field.addEventListener("input", drawOptions);
$("skip").addEventListener("click", () => answer(null, false));
$("undo").addEventListener("click", undo);
$("label").addEventListener("click", () => {
  if (getSelection().isCollapsed) field.focus({ preventScroll: true });
});
addEventListener("beforeunload", (event) => queue.unsaved && event.preventDefault());
