// A box to try a record, and see why the model says what it says.

import { call } from "../api.js";
import { percent, sentence } from "../format.js";
import { html } from "../html.js";
import { state, update } from "../state.js";
import { Examples } from "./examples.js";
import { ClassName } from "./widgets.js";

async function submit(event) {
  event.preventDefault();
  const { input } = state.trial;
  const reply = await call("try", { input }).then(
    (result) => ({ result }),
    (error) => ({ error: error.message }),
  );
  if (state.trial.input === input) update({ trial: { input, ...reply } });
}

export function Verdict({ label, confidence, sure, novel, junk, reason, candidates }) {
  return html`<p class="verdict">
      ${label === null ? "No class yet" : html`<${ClassName} label=${label} /> <span>${percent(confidence)}</span>`}
      <span class="chip ${sure ? "good" : "warning"}">${sure ? "sure" : "not sure"}</span>
      ${novel && html`<span class="chip warning">unfamiliar</span>`}
      ${junk && html`<span class="chip warning">junk</span>`}
    </p>
    <p class="muted">${reason && sentence(reason)}</p>
    <${Examples} candidates=${candidates} withShares />`;
}

function promptFor({ reads, dimension, fields }) {
  if (reads === "text") return ["A text", ""];
  if (reads === "vector") return [`A vector of ${dimension} numbers`, "[0.5, 1.2, …]"];
  return ["A record as JSON", `{${fields.map((path) => `"${path}": …`).join(", ")}}`];
}

export function Trial(encoder) {
  const [caption, example] = promptFor(encoder);
  const { input, result, error } = state.trial;
  return html`<form onSubmit=${submit}>
      <label>
        ${caption}
        <textarea
          rows="2"
          required
          dir="auto"
          placeholder=${example}
          value=${input}
          onInput=${(event) => update({ trial: { input: event.target.value } })}
        />
      </label>
      <button class="primary">Classify</button>
    </form>
    <div role="status">
      ${error && html`<p class="bad">${sentence(error)}</p>`}
      ${result && html`<${Verdict} ...${result} />`}
    </div>`;
}
