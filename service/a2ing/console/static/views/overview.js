// The overview: how well the model is doing, its classes, and what has happened.

import { unsettled } from "../changes.js";
import { ago, byName, count, percent, plural } from "../format.js";
import { html } from "../html.js";
import { matches, tidy } from "../names.js";
import { openDialog, state, update } from "../state.js";
import { Curve } from "./curve.js";
import { Graph, colourOf } from "./graph.js";
import { InBrief } from "./record.js";
import { Trial } from "./trial.js";
import { ClassName, Empty, Footer } from "./widgets.js";

const labelsOf = (label) => `#/labels?${new URLSearchParams({ label })}`;
const TOO_FEW = "from 100 labels on";

function Figure({ value, name, note, href }) {
  const content = html`<strong>${value}</strong> <span>${name}</span> <small>${note}</small>`;
  return href
    ? html`<a class="panel" href=${href}>${content}</a>`
    : html`<div class="panel">${content}</div>`;
}

function Figures({ report, labels, classes, target_accuracy }) {
  return html`<div id="figures">
    <${Figure}
      value=${percent(report?.accuracy, 1)}
      name="estimated accuracy"
      note=${report ? `between ${percent(report.low, 1)} and ${percent(report.high, 1)}` : TOO_FEW}
    />
    <${Figure}
      value=${percent(report?.sure_share)}
      name="can be automated"
      note=${report ? `sure enough to be ${percent(target_accuracy, 1)} right` : TOO_FEW}
    />
    <${Figure}
      value=${count(labels)}
      name="labels"
      note="in ${plural(classes.length, "class", "classes")}"
      href="#/labels?text="
    />
    <${Figure}
      value=${state.doubtful === null ? "…" : count(state.doubtful)}
      name="look wrong"
      note="the other labels disagree"
      href="#/labels?doubtful"
    />
  </div>`;
}

function Panel({ id, title, note, children }) {
  return html`<section id=${id} class="panel" aria-labelledby="${id}-title">
    <h2 id="${id}-title">${title} <small>${note}</small></h2>
    ${children}
  </section>`;
}

function Classes({ classes, report }) {
  const scores = new Map(report?.classes.map((each) => [each.label, each]));
  const counts = new Map(classes);
  const typed = tidy(state.classFilter);
  const all = [...counts.keys()].sort(byName);
  const names = typed ? Object.values(matches(typed, all)).flat() : all;
  const renames = new Map(unsettled().map((change) => [change.old, change.to]));
  if (!all.length) return html`<p class="muted">The model has no classes yet.</p>`;
  return html`
    ${
      all.length > 10 &&
      html`<input
        type="search"
        aria-label="Find a class"
        placeholder="Find a class"
        value=${state.classFilter}
        onInput=${(event) => update({ classFilter: event.target.value })}
      />`
    }
    <div class="scroll">
      <table>
        <thead>
          <tr>
            <th>Class</th>
            <th class="number">Labels</th>
            <th
              class="number score"
              title="Of the records given this class, the share that belong to it"
            >
              Precision
            </th>
            <th class="number score" title="Of the records of this class, the share that are found">
              Recall
            </th>
            <td></td>
          </tr>
        </thead>
        <tbody>
          ${names.map(
            (label) =>
              html`<tr key=${label}>
                <td>
                  <a href=${labelsOf(label)}
                    ><span class="dot" style=${{ background: colourOf(label) }} /><${ClassName}
                      label=${label}
                  /></a>
                  ${renames.has(label) && html`<span class="chip warning">waiting to become ${renames.get(label)}</span>`}
                </td>
                <td class="number labels">${count(counts.get(label))}</td>
                <td class="number score">${percent(scores.get(label)?.precision)}</td>
                <td class="number score">${percent(scores.get(label)?.recall)}</td>
                <td class="number">
                  <button
                    aria-label="Rename or merge ${label}"
                    disabled=${renames.has(label)}
                    onClick=${() => openDialog("rename", { old: label, text: label, labels: counts.get(label) })}
                  >
                    Rename
                  </button>
                </td>
              </tr>`,
          )}
        </tbody>
      </table>
    </div>
  `;
}

function Confusions({ report }) {
  if (!report) return html`<p class="muted">Shown ${TOO_FEW}.</p>`;
  if (!report.confusions.length) return html`<p class="muted">No class is taken for another.</p>`;
  const link = (label) => html`<a href=${labelsOf(label)}><${ClassName} label=${label} /></a>`;
  return html`<ul class="scroll">
    ${report.confusions.map(
      ([truth, predicted, share]) =>
        html`<li class="row">
          <span class="grow">${link(truth)} <small> is taken for </small> ${link(predicted)}</span>
          <span class="number">${percent(share, 1)}</span>
        </li>`,
    )}
  </ul>`;
}

function Events({ events }) {
  if (!events.length) return html`<p class="muted">Nothing has happened yet.</p>`;
  return html`<ul class="scroll" tabindex="0" aria-label="Events">
    ${events.map(
      ({ event_id, type, label, records, examples, at }) =>
        html`<li key=${event_id} class="row">
          <div class="grow">
            ${
              type === "class_learned"
                ? html`<p>Learned <${ClassName} label=${label} /></p>`
                : html`<p class="warning">New class suspected in ${plural(records, "record")}</p>`
            }
            <div class="event-examples">${examples.map(InBrief)}</div>
          </div>
          <small>${ago(at)}</small>
        </li>`,
    )}
  </ul>`;
}

export function Overview() {
  const { overview } = state;
  if (!overview) return html`<main><${Empty} title="Reading the model" /></main>`;
  const { report } = overview;
  const trend =
    report?.improving != null &&
    (report.improving ? "more labels are still helping" : "more labels have stopped helping");
  return html`
    <main id="overview">
      <${Figures} ...${overview} />
      <${Panel} id="graph-panel" title="Graph" note="similar records lie close together"
        ><${Graph}
      /><//>
      <${Panel} id="classes" title="Classes"><${Classes} ...${overview} /><//>
      <${Panel} id="curve" title="Errors against labels spent" note=${trend}>
        ${report?.curve.length ? html`<${Curve} points=${report.curve} />` : html`<p class="muted">Shown ${TOO_FEW}.</p>`}
      <//>
      <${Panel} id="confusions" title="Confused pairs" note="as a share of all records"
        ><${Confusions} ...${overview}
      /><//>
      <${Panel} id="trial" title="Try a record" note="nothing is stored or learned"
        ><${Trial} ...${overview.input}
      /><//>
      <${Panel} id="events" title="Recent events"><${Events} ...${overview} /><//>
    </main>
    <${Footer} />
  `;
}
