// The Labels view: every label in force, to search, change and retract.

import { byName, count, isJunk, percent, plural, sentence, when } from "../format.js";
import { html } from "../html.js";
import { PAGE, changesByKey, relabel, search } from "../search.js";
import { openDialog, state, update } from "../state.js";
import { InBrief } from "./record.js";
import { ClassName, Empty, Footer, Status } from "./widgets.js";

const filter = (name, value) => search({ ...state.filters, [name]: value || undefined });
const keep = (rows) => relabel(rows, (row) => row.label);
const change = (rows) => openDialog("change", { rows, draft: { text: "" } });
const retract = (rows) => openDialog("retract", { rows });

export function Choice({ caption, any, value, choices, onChoose }) {
  const all = [...new Set([...choices, ...(value ? [value] : [])])].sort(byName);
  return html`<label>
    ${caption}
    <select value=${value ?? ""} onChange=${(event) => onChoose(event.target.value)}>
      <option value="">${any}</option>
      ${all.map((each) => html`<option key=${each} value=${each}>${isJunk(each) ? "(junk)" : each}</option>`)}
    </select>
  </label>`;
}

// Uncontrolled, since a half-typed date has no value and would be wiped by the next poll.
export const Time = ({ caption, value, onChoose, required }) =>
  html`<label>
    ${caption}
    <input
      type="datetime-local"
      defaultValue=${value}
      required=${required}
      onChange=${(event) => onChoose(event.target.value)}
    />
  </label>`;

function Filters() {
  const { text, label, by, since, until, doubtful } = state.filters;
  return html`<div id="filters" class="panel" role="search">
    <label class="wide">
      Text
      <input
        id="search"
        type="search"
        placeholder="Words in the record, or its id"
        maxlength="1000"
        dir="auto"
        value=${text ?? ""}
        onInput=${(event) => filter("text", event.target.value)}
      />
    </label>
    <${Choice}
      caption="Class"
      any="Any class"
      value=${label}
      choices=${[...state.classes, state.session.junk]}
      onChoose=${(value) => filter("label", value)}
    />
    <${Choice}
      caption="Person"
      any="Anyone"
      value=${by}
      choices=${state.results?.people ?? []}
      onChoose=${(value) => filter("by", value)}
    />
    <${Time} caption="From" value=${since} onChoose=${(value) => filter("since", value)} />
    <${Time} caption="Until" value=${until} onChoose=${(value) => filter("until", value)} />
    <div class="line">
      <label class="check grow">
        <input
          id="doubtful"
          type="checkbox"
          checked=${Boolean(doubtful)}
          onChange=${(event) => filter("doubtful", event.target.checked)}
        />
        Only labels that look wrong
      </label>
      <button onClick=${() => openDialog("revert", { by, since, until })}>
        Revert a span of work…
      </button>
    </div>
  </div>`;
}

function tick(rows, ticked) {
  for (const { key } of rows) state.selected[ticked ? "add" : "delete"](key);
  update();
}

function Row({ row, made }) {
  const { key, id, label, likelier, doubt, by, at, retracted } = row;
  const locked = retracted || ["sending", "waiting"].includes(made?.state);
  const button = (action, ...text) =>
    html`<button disabled=${locked} onClick=${() => action([row])}>${text}</button>`;
  return html`<li class="label-row ${retracted ? "retracted" : ""}">
    <label class="tick">
      <input
        type="checkbox"
        aria-label="Select ${id || key}"
        disabled=${locked}
        checked=${state.selected.has(key)}
        onChange=${(event) => tick([row], event.target.checked)}
      />
    </label>
    <button
      class="quiet record"
      disabled=${retracted}
      onClick=${() => openDialog("label", { labelKey: key })}
    >
      <${InBrief} ...${row} />
    </button>
    <div class="given">
      <p><${ClassName} label=${label} /> ${made && html`<${Status} changes=${[made]} />`}</p>
      <small>${retracted ? "Retracted" : html`<bdi>${by ?? "No name"}</bdi>, ${when(at)}`}</small>
      ${made?.error && html`<small class="bad">${sentence(made.error)}</small>`}
    </div>
    <div class="row-actions">${button(change, "Change…")} ${button(retract, "Retract…")}</div>
    ${
      likelier &&
      html`<div class="doubt">
        <small class="warning">${percent(Math.min(doubt, 0.99))} likely to be wrong</small>
        ${button(keep, "Keep")}
        ${button((rows) => relabel(rows, () => likelier), "Change to ", html`<${ClassName} label=${likelier} />`)}
      </div>`
    }
  </li>`;
}

function Results() {
  const { results, filters } = state;
  if (!results) return html`<${Empty} title="Reading the labels" />`;
  if (results.error)
    return html`<${Empty} title="The labels could not be read">${sentence(results.error)}<//>`;
  const { rows, total, offset, revision } = results;
  const { doubtful, ...others } = filters;
  const isFiltered = Object.values(others).some(Boolean);
  if (!rows.length)
    return html`<${Empty}
      title=${isFiltered ? "No label matches" : doubtful ? "No label looks wrong" : "No labels yet"}
    />`;
  const changes = changesByKey();
  const live = rows.filter((row) => !row.retracted);
  const chosen = live.filter((row) => state.selected.has(row.key));
  const pager = (to, name, sign) =>
    html`<button
      data-repeats
      aria-label=${name}
      disabled=${to < 0 || to >= total}
      onClick=${() => search(filters, to)}
    >
      ${sign}
    </button>`;
  return html`
    <div class="toolbar">
      <label class="tick">
        <input
          type="checkbox"
          aria-label="Select all on this page"
          checked=${chosen.length > 0 && chosen.length === live.length}
          onChange=${(event) => tick(live, event.target.checked)}
        />
      </label>
      ${
        chosen.length
          ? html`<span class="grow">${count(chosen.length)} selected</span>
              ${doubtful && html`<button onClick=${() => keep(chosen)}>Keep selected</button>`}
              <button onClick=${() => change(chosen)}>Change selected…</button>
              <button onClick=${() => retract(chosen)}>Retract selected…</button>`
          : html`<span id="total" class="grow" role="status">
                ${total > PAGE && `${count(offset + 1)}–${count(offset + rows.length)} of `}${plural(total, "label")}
              </span>
              ${revision !== state.revision && html`<button class="link" onClick=${() => search(filters, offset)}>Refresh</button>`}
              ${pager(offset - PAGE, "Previous page", "←")}
              ${pager(offset + PAGE, "Next page", "→")}`
      }
    </div>
    <ul>
      ${rows.map((row) => html`<${Row} key=${row.key} row=${row} made=${changes.get(row.key)} />`)}
    </ul>
  `;
}

export const Labels = () => html`
  <main id="labels">
    <${Filters} />
    <section id="results" class="panel" aria-label="Labels"><${Results} /></section>
  </main>
  <${Footer} />
`;
