// The keys of the labelling view. No key that types a character ever answers.

import { html } from "../html.js";
import * as queue from "../queue.js";
import { isComposing, isRepeat } from "../repeats.js";
import { isSignedIn } from "../session.js";
import { state } from "../state.js";
import { Dialog, MODIFIER } from "./widgets.js";

const field = () => document.getElementById("name");
export const focusField = () => field()?.focus({ preventScroll: true });

const KEYS = [
  ["Enter", "Accept the marked class"],
  [`${MODIFIER} 1 to 4, or F1 to F4`, "Accept that candidate"],
  ["↑ ↓", "Mark another class"],
  ["Tab, Esc", "Copy the marked class into the field, or clear it"],
  ["← →", "Look at another request"],
  ["Page Up, Page Down", "Scroll the record"],
  [`${MODIFIER} J`, "Junk: the record belongs to no class"],
  [`${MODIFIER} S`, "Skip"],
  [`${MODIFIER} Z`, "Undo"],
  [`${MODIFIER} X`, "Untick or tick this member of a suspected class"],
];

export const KeysDialog = () =>
  html`<${Dialog} id="keys" title="Keys">
    <dl>
      ${KEYS.map(
        ([keys, action]) =>
          html`<dt><kbd>${keys}</kbd></dt>
            <dd>${action}</dd>`,
      )}
    </dl>
  <//>`;

function scrollRecord(pages) {
  const record = document.getElementById("record");
  record?.scrollBy(0, 0.85 * pages * record.clientHeight);
}

// On a layout without Latin letters, a shortcut is known by the key's place.
const letterOf = ({ key, code }) =>
  /^[a-z]$/i.test(key) ? key.toLowerCase() : code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase();

// Returns what the key does, or nothing if it belongs to the field or the browser.
function actionFor(event) {
  const { key, target } = event;
  const letter = (event.ctrlKey || event.metaKey) && !event.shiftKey && letterOf(event);
  const isTyping = target.matches("input:not([type=checkbox]), textarea") && target.value;
  const once = (action) => () => isRepeat(event) || action();
  if (letter === "z" && !isTyping) return () => event.repeat || queue.undoLast();
  if (state.view !== "label") return null;
  if (letter === "s") return once(() => queue.answer(null));
  if (letter === "j") return once(() => queue.answer(state.session.junk));
  if (letter === "x" && !isTyping && state.shown.length > 1)
    return () => queue.tick([state.current], state.unticked.has(state.current));
  const place = key.match(/^F([1-4])$/)?.[1] ?? (/^[1-4]$/.test(letter) && letter);
  // Once text is typed, the candidates are out of sight.
  const candidate = !queue.draft().text && queue.candidates()[place - 1];
  if (place) return once(() => candidate && queue.answer(candidate.label));
  if (key === "Enter" && target === field() && queue.isClosedByOthers()) return once(queue.moveOn);
  if (!isTyping && (key === "ArrowRight" || key === "ArrowLeft"))
    return () => queue.step(key === "ArrowRight" ? 1 : -1);
  if (key === "PageDown" || key === "PageUp") return () => scrollRecord(key === "PageUp" ? -1 : 1);
  return null;
}

document.addEventListener(
  "keydown",
  (event) => {
    // AltGr, which types characters, is reported as Ctrl with Alt. Autofill sends no key.
    if (!isSignedIn() || state.dialog || isComposing(event) || event.altKey || !event.key) return;
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      event.stopPropagation();
      action();
    } else if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) focusField();
  },
  { capture: true },
);
