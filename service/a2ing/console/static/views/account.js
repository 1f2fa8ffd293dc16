// A person's own changes, with what became of each, and signing out.

import { describe, unsent } from "../changes.js";
import { ago, plural, sentence } from "../format.js";
import { html } from "../html.js";
import { signOut } from "../session.js";
import { state } from "../state.js";
import { Dialog, Status } from "./widgets.js";

function Action({ changes, at }) {
  const error = changes.find((change) => change.error)?.error;
  return html`<li class="row">
    <${Status} changes=${changes} />
    <span class="grow">
      ${sentence(describe(changes))} ${error && html`<small class="bad">${sentence(error)}</small>`}
    </span>
    <small>${ago(at / 1000)}</small>
  </li>`;
}

export function AccountDialog() {
  const { session, person, actions } = state;
  const left = unsent().length;
  return html`<${Dialog} id="account-dialog" title=${`Signed in as ${person}`}>
    <h3>Your latest changes in this browser</h3>
    <ul id="history" class="scroll" tabindex="0" aria-label="Your changes">
      ${actions.toReversed().map((action) => html`<${Action} key=${action.id} ...${action} />`)}
      ${!actions.length && html`<li class="muted">None yet.</li>`}
    </ul>
    ${
      left > 0 &&
      html`<p class="warning">
        ${plural(left, "change")} may not have reached Kafka. If you sign out, this browser sends
        the rest when you sign in again.
      </p>`
    }
    <div class="actions">
      <a class="button" href="#/labels?${new URLSearchParams({ by: person })}">All your labels</a>
      ${(!session.person || session.sign_out_url) && html`<button onClick=${signOut}>Sign out</button>`}
    </div>
  <//>`;
}
