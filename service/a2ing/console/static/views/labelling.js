// The labelling view: the queue, the record in front of the person, and the answer.

import { ago, plural } from "../format.js";
import { html } from "../html.js";
import * as queue from "../queue.js";
import { openDialog, state, update } from "../state.js";
import { Component } from "../vendor/preact.js";
import { ClassPicker } from "./class-picker.js";
import { Examples } from "./examples.js";
import { QueueList, reasonOf } from "./queue-list.js";
import { InBrief, InFull } from "./record.js";
import { focusField } from "./shortcuts.js";
import { Empty, Key, LastAction, UndoButton, hasKeyboard } from "./widgets.js";

// After a click, typing still goes to the field, unless the click selected text to copy.
function refocus(event) {
  if (event.detail && hasKeyboard() && !state.dialog && getSelection().isCollapsed) focusField();
}

// Were a clicked button to take the focus, Enter would press it again.
function keepFocus(event) {
  if (event.target.closest("button, [role=option]")) event.preventDefault();
}

export class Labelling extends Component {
  componentDidMount() {
    if (hasKeyboard()) focusField();
  }

  render() {
    return html`<main
      id="label"
      class=${state.queueOpen ? "queue-open" : ""}
      onMouseDown=${keepFocus}
      onClick=${refocus}
    >
      <section id="queue-panel" aria-label="Queue"><${QueueList} /></section>
      <section id="request" class="panel" aria-label="Request">
        <${Toolbar} /><${Request} />
      </section>
      <section id="answer" class="panel" aria-label="Answer"><${Answer} /></section>
    </main>`;
  }
}

function Toolbar() {
  const request = queue.currentRequest();
  const [title, explanation] = request ? reasonOf(request) : [];
  const isNovel = request?.cluster || request?.reason === "novel";
  const stepper = (by, name, sign) =>
    html`<button
      data-repeats
      aria-label=${name}
      disabled=${!queue.neighbour(by)}
      onClick=${() => queue.step(by)}
    >
      ${sign}
    </button>`;
  return html`<div class="toolbar">
    <button
      id="show-queue"
      data-repeats
      aria-expanded=${String(state.queueOpen)}
      aria-controls="queue-panel"
      onClick=${() => update({ queueOpen: !state.queueOpen })}
    >
      List
    </button>
    ${request && html`<span class="chip reason ${isNovel ? "warning" : "accent"}">${title}</span>`}
    <small class="grow explanation">${explanation}</small>
    ${stepper(-1, "Previous request", "←")} ${stepper(1, "Next request", "→")}
  </div>`;
}

function Request() {
  const request = queue.currentRequest();
  if (!request) return html`<${NoRequest} />`;
  const candidates = queue.candidates().filter((each) => each.examples?.length);
  const members = state.shown.map((id) => state.requests.get(id)).filter(Boolean);
  return html`
    ${
      queue.isClosedByOthers() &&
      html`<p id="overtaken" role="alert">
        Someone else has dealt with this request.
        <button class="primary" onClick=${queue.moveOn}>Next</button>
      </p>`
    }
    <div id="record" key=${state.shown[0]} tabindex="0" role="group" aria-label="Record">
      ${members.length > 1 && html`<${Members} members=${members} />`}
      <${InFull} ...${request} />
      <small>Asked ${ago(request.asked_at)}</small>
      ${
        candidates.length > 0 &&
        html`<h2>Nearest labelled examples</h2>
          <${Examples} candidates=${candidates} />`
      }
    </div>
  `;
}

function NoRequest() {
  if (!state.connected)
    return html`<${Empty} title="The queue is not known yet"
      >It appears once the console can read it.<//
    >`;
  if (state.current) return html`<${Empty} title="Fetching the request" />`;
  if (queue.openRequests().length)
    return html`<${Empty} title="Others are on the open requests"
      >You can still pick one from the list.<//
    >`;
  if (queue.openCount() > 0) return html`<${Empty} title="Fetching more requests" />`;
  return html`<${Empty} title="No open requests">
    ${state.trouble ? "More may come once the trouble above is over." : "The next one appears here as soon as the service asks."}
  <//>`;
}

function Members({ members }) {
  const isTicked = (id) => !state.unticked.has(id);
  const all = state.shown.every(isTicked);
  return html`<div class="members-head">
      <small class="grow">Untick any record that does not belong with the rest.</small>
      <button data-repeats onClick=${() => queue.tick(state.shown, !all)}>
        ${all ? "Untick all" : "Tick all"}
      </button>
    </div>
    <ul class="members">
      ${members.map(
        ({ request_id, id, parts }) =>
          html`<li
            key=${request_id}
            class="member ${isTicked(request_id) ? "" : "unticked"}"
            aria-current=${String(request_id === state.current)}
          >
            <label class="tick">
              <input
                type="checkbox"
                aria-label="Include ${id}"
                checked=${isTicked(request_id)}
                onChange=${(event) => queue.tick([request_id], event.target.checked)}
              />
            </label>
            <button class="quiet" data-repeats onClick=${() => queue.select(request_id)}>
              <${InBrief} id=${id} parts=${parts} />
            </button>
          </li>`,
      )}
    </ul>`;
}

function Answer() {
  const targets = queue.targets();
  const candidates = queue.candidates();
  const isGroup = state.shown.length > 1 && state.shown.some((id) => !state.unticked.has(id));
  const idle = !targets.length;
  return html`
    <${ClassPicker}
      id="name"
      caption=${isGroup ? `Label ${plural(targets.length, "ticked record")} as` : "Label this record as"}
      subject=${state.current}
      draft=${queue.draft()}
      onDraft=${queue.setDraft}
      candidates=${candidates}
      trusted=${!idle && (targets.length === 1 || Boolean(candidates[0]?.named))}
      onPick=${queue.answer}
      idle=${idle}
      shortcuts
    />
    <div class="actions">
      <button
        id="junk"
        disabled=${idle}
        title="It belongs to no class"
        onClick=${() => queue.answer(state.session.junk)}
      >
        Junk <${Key} name="J" />
      </button>
      <button
        id="skip"
        disabled=${idle}
        title="Do not ask about it again"
        onClick=${() => queue.answer(null)}
      >
        Skip <${Key} name="S" />
      </button>
      <${UndoButton} />
    </div>
    <div class="footer">
      <${LastAction} />
      <button id="show-keys" class="quiet" onClick=${() => openDialog("keys")}>Keys</button>
    </div>
  `;
}
