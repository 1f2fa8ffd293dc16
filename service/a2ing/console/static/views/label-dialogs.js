// Looking at one stored label, and changing or retracting some.

import { call } from "../api.js";
import { plural, quoted, sentence } from "../format.js";
import { html } from "../html.js";
import { relabel } from "../search.js";
import { closeDialog, editDialog, openDialog, state } from "../state.js";
import { Component } from "../vendor/preact.js";
import { ClassPicker } from "./class-picker.js";
import { InBrief, InFull, byline } from "./record.js";
import { ClassName, Dialog, hasKeyboard } from "./widgets.js";

const Subject = ({ rows }) =>
  rows.length === 1 && html`<p class="subject"><${InBrief} ...${rows[0]} /></p>`;

export function ChangeDialog({ rows, draft }) {
  const [{ label }] = rows;
  const pick = (label, creates) => relabel(rows, () => label, creates);
  return html`<${Dialog} id="change" title=${`Change ${plural(rows.length, "label")}`}>
    <${Subject} rows=${rows} />
    <${ClassPicker}
      id="new-label"
      caption=${rows.every((row) => row.label === label) ? `From ${quoted(label)} to` : "To"}
      draft=${draft}
      onDraft=${(draft) => editDialog({ draft })}
      candidates=${[]}
      onPick=${pick}
      autofocus=${hasKeyboard()}
    />
    <div class="actions">
      <button onClick=${closeDialog}>Cancel</button>
      <button onClick=${() => pick(state.session.junk)}>Call it junk</button>
    </div>
  <//>`;
}

export const RetractDialog = ({ rows }) =>
  html`<${Dialog} id="retract" title=${`Retract ${plural(rows.length, "label")}?`}>
    <${Subject} rows=${rows} />
    <p>The model forgets it, and the stored record is erased. This cannot be undone.</p>
    <div class="actions">
      <button autofocus onClick=${closeDialog}>Cancel</button>
      <button class="danger" onClick=${() => relabel(rows, () => null)}>Retract</button>
    </div>
  <//>`;

export class LabelDialog extends Component {
  async componentDidMount() {
    const { labelKey } = this.props;
    const loaded = await call("label", { key: labelKey }).then(
      (row) => ({ row }),
      (error) => ({ error: error.message }),
    );
    if (state.dialog?.labelKey === labelKey) editDialog(loaded);
  }

  render({ row, error }) {
    return html`<${Dialog} id="stored" title=${row ? `Labelled ${quoted(row.label)}` : "Label"}>
      ${error && html`<p class="bad">${sentence(error)}</p>`}
      ${
        row &&
        html`<div class="scroll" tabindex="0" role="group" aria-label="Record">
            <${InFull} ...${row} />
            <h3>History</h3>
            <ul>
              ${row.versions.toReversed().map(
                (version) =>
                  html`<li class="row">
                    <span class="grow"><${ClassName} label=${version.label} /></span
                    ><small>${byline(version)}</small>
                  </li>`,
              )}
            </ul>
          </div>
          <div class="actions">
            <button onClick=${() => openDialog("change", { rows: [row], draft: { text: "" } })}>
              Change…
            </button>
            <button onClick=${() => openDialog("retract", { rows: [row] })}>Retract…</button>
          </div>`
      }
    <//>`;
  }
}
