// The labelled records that are nearest to a record, under each of its likely classes.

import { percent } from "../format.js";
import { html } from "../html.js";
import { openDialog } from "../state.js";
import { InBrief, byline } from "./record.js";
import { ClassName } from "./widgets.js";

export const Example = (example) =>
  html`<li key=${example.key}>
    <button
      class="example quiet"
      title=${byline(example)}
      onClick=${() => openDialog("label", { labelKey: example.key })}
    >
      <${InBrief} ...${example} />
    </button>
  </li>`;

export const Examples = ({ candidates, withShares }) =>
  html`<div class="examples">
    ${candidates.map(
      ({ label, probability, examples = [] }) =>
        html`<div key=${label}>
          <p>
            <${ClassName} label=${label} />
            ${withShares && html`<small>${percent(probability)}</small>`}
          </p>
          <ul>
            ${examples.map(Example)}
          </ul>
        </div>`,
    )}
  </div>`;
