import { count, plural } from "../format.js";
import { html } from "../html.js";
import { currentRequest, groupOf, openCount, openRequests, select } from "../queue.js";
import { state } from "../state.js";
import { Component } from "../vendor/preact.js";
import { InBrief } from "./record.js";

const REASONS = new Map([
  ["novel", ["Unfamiliar", "Unlike every class that the model knows."]],
  ["uncertain", ["Uncertain", "The model cannot decide between classes."]],
  ["random", ["Spot check", "Chosen at random, to measure the model's accuracy."]],
]);

export const reasonOf = ({ reason, cluster }) =>
  cluster
    ? ["Suspected new class", "These resemble each other, and no class that the model knows."]
    : (REASONS.get(reason) ?? [reason, ""]);

function sectionOf({ cluster, lapsed }) {
  if (cluster) return "Suspected new classes";
  return lapsed ? "No longer awaited, still useful" : "Questions";
}

function Item({ group, isCurrent, isTabStop }) {
  const [first] = group;
  const free = group.find((each) => !each.taken);
  const kind = first.cluster ? plural(first.cluster_size, "record") : reasonOf(first)[0];
  return html`<button
    class="item quiet"
    data-repeats
    tabindex=${isTabStop ? 0 : -1}
    aria-current=${String(isCurrent)}
    onClick=${() => select((free ?? first).request_id)}
  >
    <${InBrief} ...${first} />
    <small class=${free && first.reason === "novel" ? "warning" : ""}
      >${free ? kind : "Someone is on it"}</small
    >
  </button>`;
}

export class QueueList extends Component {
  componentDidUpdate() {
    if (this.current !== state.current)
      this.base.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    this.current = state.current;
  }

  render() {
    const groups = [...Map.groupBy(openRequests(), groupOf).values()];
    const current = currentRequest() && groupOf(currentRequest());
    // One stop for the Tab key, as the arrows move through the rest.
    const keys = groups.map(([first]) => groupOf(first));
    const tabStop = keys.includes(current) ? current : keys[0];
    const listed = groups.reduce(
      (sum, [first]) => sum + (first.cluster ? first.cluster_size : 1),
      0,
    );
    const more = openCount() - listed;
    return html`<div id="queue">
      ${[...Map.groupBy(groups, ([first]) => sectionOf(first))].map(
        ([title, members]) =>
          html`<div key=${title}>
            <h2>${title}</h2>
            ${members.map((group) => {
              const key = groupOf(group[0]);
              return html`<${Item}
                key=${key}
                group=${group}
                isCurrent=${key === current}
                isTabStop=${key === tabStop}
              />`;
            })}
          </div>`,
      )}
      ${more > 0 && html`<p class="muted">and ${count(more)} more</p>`}
      ${state.dropped > 0 && html`<p class="muted">${plural(state.dropped, "older request")} did not fit.</p>`}
    </div>`;
  }
}
