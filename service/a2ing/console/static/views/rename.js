// Renaming a class. A merge is confirmed on its own, and the service refuses one that was not.

import { knownClasses, perform } from "../changes.js";
import { plural } from "../format.js";
import { html } from "../html.js";
import { similarTo, tidy } from "../names.js";
import { closeDialog, editDialog } from "../state.js";
import { Dialog } from "./widgets.js";

export function RenameDialog({ old, labels, text, merging }) {
  const to = tidy(text);
  const others = knownClasses().filter((each) => each !== old);
  const rename = (merge) => {
    perform([{ kind: "rename", old, to, merge }]);
    closeDialog();
  };
  if (merging)
    return html`<${Dialog} key="merge" id="rename" title="Merge two classes?">
      <p id="rename-effect">
        “${to}” is a class already. Merging moves the ${plural(labels, "label")} of “${old}” into
        it. Only reverting a span of work, under Labels, parts them again.
      </p>
      <div class="actions">
        <button autofocus onClick=${() => editDialog({ merging: false })}>Back</button>
        <button class="danger" onClick=${() => rename(true)}>Merge</button>
      </div>
    <//>`;
  const exists = others.includes(to);
  const [similar] = to && !exists ? similarTo(to, others) : [];
  const submit = (event) => {
    event.preventDefault();
    if (exists) editDialog({ merging: true });
    else rename(false);
  };
  return html`<${Dialog} key="name" id="rename" title=${`Rename or merge “${old}”`}>
    <form onSubmit=${submit}>
      <label>
        New name, or the class to merge into
        <input
          id="rename-to"
          list="class-names"
          autocomplete="off"
          maxlength="256"
          dir="auto"
          required
          autofocus
          value=${text}
          onInput=${(event) => editDialog({ text: event.target.value })}
        />
      </label>
      <datalist id="class-names">
        ${others.map((each) => html`<option key=${each} value=${each} />`)}
      </datalist>
      <p class="warning" role="status">${similar && `Did you mean “${similar}”?`}</p>
      <div class="actions">
        <button type="button" onClick=${closeDialog}>Cancel</button>
        <button class="primary" disabled=${!to || to === old}>
          ${exists ? "Merge…" : "Rename"}
        </button>
      </div>
    </form>
  <//>`;
}
