// The frame around every view: navigation, what is amiss, notices and dialogs.

import { unsettled } from "../changes.js";
import { count, plural, sentence } from "../format.js";
import { html } from "../html.js";
import { openCount } from "../queue.js";
import { isSignedIn } from "../session.js";
import { openDialog, state, update } from "../state.js";
import { AccountDialog } from "./account.js";
import { RegionDialog } from "./graph.js";
import { ChangeDialog, LabelDialog, RetractDialog } from "./label-dialogs.js";
import { Labelling } from "./labelling.js";
import { Labels } from "./labels.js";
import { Overview } from "./overview.js";
import { RenameDialog } from "./rename.js";
import { RevertDialog } from "./revert.js";
import { KeysDialog } from "./shortcuts.js";
import { SignIn } from "./sign-in.js";

const VIEWS = { label: Labelling, labels: Labels, overview: Overview };
const DIALOGS = {
  account: AccountDialog,
  change: ChangeDialog,
  keys: KeysDialog,
  label: LabelDialog,
  region: RegionDialog,
  rename: RenameDialog,
  retract: RetractDialog,
  revert: RevertDialog,
};

export function App() {
  const signedIn = isSignedIn();
  const { dialog } = state;
  return html`
    <header>
      <div class="bar">
        <h1>a2ing <span id="deployment">${state.session?.name}</span></h1>
        ${signedIn && html`<${Navigation} />`}
      </div>
      <${Trouble} />
      <${Notice} />
    </header>
    <${signedIn ? VIEWS[state.view] : SignIn} />
    ${signedIn && dialog && html`<${DIALOGS[dialog.kind]} ...${dialog} />`}
  `;
}

function Navigation() {
  const link = (view, ...content) =>
    html`<a href="#/${view}" aria-current=${state.view === view ? "page" : null}>${content}</a>`;
  const open = html`<span id="open-count" class="chip accent">${count(openCount())}</span>`;
  const waiting = unsettled().length;
  return html`
    <nav aria-label="Views">
      ${link("label", "Queue ", state.connected && open)} ${link("labels", "Labels")}
      ${link("overview", "Overview")}
    </nav>
    <button id="account" class="quiet" onClick=${() => openDialog("account")}>
      ${waiting > 0 && html`<span class="chip warning">${count(waiting)} waiting</span>`}
      <bdi>${state.person}</bdi>
    </button>
  `;
}

function Trouble() {
  const waiting = Math.max(state.waiting, unsettled().length);
  const note = waiting > 0 && ` ${plural(waiting, "change is", "changes are")} waiting.`;
  return html`<p id="trouble" role="alert" hidden=${!state.trouble}>
    ${state.trouble && sentence(state.trouble)}${note}
  </p>`;
}

function Notice() {
  const { notice } = state;
  return html`<div
    id="notice"
    role="alert"
    class=${notice?.lasting ? "lasting" : ""}
    hidden=${!notice}
  >
    <span>${notice?.text}</span>
    <button onClick=${() => update({ notice: null })}>Dismiss</button>
  </div>`;
}
