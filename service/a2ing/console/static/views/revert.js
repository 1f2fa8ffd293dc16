// Reverting a span of work: first what it would do, then doing exactly that.

import { call } from "../api.js";
import { perform } from "../changes.js";
import { count, plural, secondsOf, sentence } from "../format.js";
import { html } from "../html.js";
import { closeDialog, editDialog, state } from "../state.js";
import { Choice, Time } from "./labels.js";
import { InBrief } from "./record.js";
import { ClassName, Dialog } from "./widgets.js";

const spanOf = ({ by, since, until }) => ({
  by: by || null,
  since: secondsOf(since),
  until: secondsOf(until),
});
const choose = (name) => (value) => editDialog({ [name]: value, plan: null, error: null });

async function preview(event) {
  event.preventDefault();
  const asked = state.dialog;
  const reply = await call("revert-plan", spanOf(asked)).then(
    (plan) => ({ plan, error: null }),
    (error) => ({ error: error.message }),
  );
  if (state.dialog === asked) editDialog(reply);
}

function summaryOf({ total, renames }) {
  const parts = [
    plural(total, "label"),
    renames.length && plural(renames.length, "rename or merge", "renames or merges"),
  ];
  return parts.filter(Boolean).join(" and ");
}

function revert({ plan, ...span }) {
  perform([{ kind: "revert", span: spanOf(span), digest: plan.digest, summary: summaryOf(plan) }]);
  closeDialog();
}

function Plan({ steps, total, retracted, renames }) {
  if (!total && !renames.length) return html`<p role="status">Nothing was done in that span.</p>`;
  return html`<p role="status">
      ${plural(total - retracted, "label")} will be restored, and ${count(retracted)} retracted.
      ${retracted > 0 && " Retracting erases the record, and cannot be undone."}
    </p>
    <ul class="scroll" tabindex="0" aria-label="What will change">
      ${renames.map(({ old, to }) => html`<li class="row">The renaming of “${old}” to “${to}” is undone.</li>`)}
      ${steps.map(
        (step) =>
          html`<li class="row step">
            <span class="grow"><${InBrief} ...${step} /></span>
            <span
              ><${ClassName} label=${step.label} /> →${" "}
              ${step.restored ? html`<${ClassName} label=${step.restored} />` : "retracted"}</span
            >
          </li>`,
      )}
      ${total > steps.length && html`<li class="row muted">and ${count(total - steps.length)} more</li>`}
    </ul>`;
}

export function RevertDialog(props) {
  const { by, since, until, plan, error } = props;
  const isReady = plan && plan.total + plan.renames.length > 0;
  return html`<${Dialog} id="revert" title="Revert a span of work">
    <form onSubmit=${preview}>
      <div class="fields">
        <${Choice}
          caption="Done by"
          any="Anyone"
          value=${by}
          choices=${state.results?.people ?? []}
          onChoose=${choose("by")}
        />
        <${Time} caption="From" value=${since} onChoose=${choose("since")} required />
        <${Time} caption="Until (optional)" value=${until} onChoose=${choose("until")} />
      </div>
      <button class=${plan ? "" : "primary"}>Show what would change</button>
    </form>
    ${error && html`<p class="bad" role="alert">${sentence(error)}</p>`}
    ${plan && html`<${Plan} ...${plan} />`}
    ${
      isReady &&
      html`<div class="actions">
        <button onClick=${closeDialog}>Cancel</button>
        <button class="danger" onClick=${() => revert(props)}>Revert ${summaryOf(plan)}</button>
      </div>`
    }
  <//>`;
}
