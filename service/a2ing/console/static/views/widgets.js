// Small parts that several views share.

import { describe, nextToUndo, stateOf } from "../changes.js";
import { isJunk, sentence } from "../format.js";
import { html } from "../html.js";
import { undoLast } from "../queue.js";
import { closeDialog, state } from "../state.js";
import { Component } from "../vendor/preact.js";

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.platform) ? "⌘" : "Ctrl";
export const Key = ({ name }) => html`<kbd aria-hidden="true">${MODIFIER} ${name}</kbd>`;

// On a touch screen, focus would raise a keyboard over the record.
export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

// A long name breaks between its words, even where it has no spaces.
const BREAK = /(?<=[_/.:])|(?<=\p{Ll})(?=\p{Lu})/u;

export function ClassName({ label }) {
  if (isJunk(label)) return html`<i class="class-name junk">junk</i>`;
  const pieces = label.length > 16 ? label.split(BREAK) : [label];
  return html`<bdi class="class-name"
    >${pieces.flatMap((piece, place) => (place ? [html`<wbr />`, piece] : piece))}</bdi
  >`;
}

const TONES = { sending: "warning", waiting: "warning", applied: "good" };

export function Status({ changes }) {
  const status = stateOf(changes);
  return html`<span class="chip status ${TONES[status] ?? "bad"}">${status}</span>`;
}

export function LastAction() {
  const changes = state.actions.at(-1)?.changes;
  return html`<p id="last" role="status">
    ${changes && html`<${Status} changes=${changes} /> <span>${sentence(describe(changes))}</span>`}
  </p>`;
}

export function UndoButton() {
  const action = nextToUndo();
  return html`<button
    id="undo"
    disabled=${!action}
    title=${action ? `Undo: ${describe(action.changes)}` : ""}
    onClick=${undoLast}
  >
    Undo <${Key} name="Z" />
  </button>`;
}

export const Footer = () =>
  html`<footer hidden=${!state.actions.length}><${LastAction} /><${UndoButton} /></footer>`;

export class Dialog extends Component {
  componentDidMount() {
    this.base.showModal();
    this.base.querySelector("input[autofocus]")?.select();
  }

  // Closing, unlike removal, returns the focus to where it was.
  componentWillUnmount() {
    this.unmounted = true;
    this.base.close();
  }

  render({ id, title, children }) {
    const onClose = () => this.unmounted || closeDialog();
    return html`<dialog id=${id} aria-labelledby="dialog-title" onClose=${onClose}>
      <div class="dialog-head">
        <h2 id="dialog-title">${title}</h2>
        <button class="quiet" aria-label="Close" onClick=${closeDialog}>✕</button>
      </div>
      ${children}
    </dialog>`;
  }
}

export const Empty = ({ title, children }) =>
  html`<div class="empty">
    <h2>${title}</h2>
    <p class="muted">${children}</p>
  </div>`;
