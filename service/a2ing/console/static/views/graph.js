// The picture of the graph: labelled records, unlabelled regions and suspected classes.

import { call } from "../api.js";
import { count, plural, quoted, sentence } from "../format.js";
import { html } from "../html.js";
import { editDialog, openDialog, state } from "../state.js";
import { Component } from "../vendor/preact.js";
import { Examples } from "./examples.js";
import { InBrief } from "./record.js";
import { Dialog } from "./widgets.js";

const MAX_NAMES = 14;
const REACH_PIXELS = 24;

// The golden angle spreads the hues. Where they come close again, the lightness differs.
export function colourOf(label) {
  const place = state.overview.classes.findIndex(([each]) => each === label);
  if (place < 0) return "gray";
  const lightness = [0.58, 0.8, 0.45][Math.floor(place / 5) % 3];
  return `oklch(${lightness} 0.16 ${(place * 137.5 + 255) % 360})`;
}

// Percentages, so that the picture fills any width while dots and names keep their size.
const at = (share) => `${(4 + 92 * share).toFixed(2)}%`;

function titleOf({ label, records, cluster }) {
  if (cluster) return "A suspected new class";
  if (!records) return `Labelled ${quoted(label)}`;
  return `${plural(records, "unlabelled record")}${label ? `, probably ${quoted(label)}` : ""}`;
}

async function open(node) {
  const { version } = state.graph;
  openDialog("region", { node });
  const reply = await call("region", { version, node: node.id }).catch((error) => ({
    error: error.message,
  }));
  if (state.dialog?.node === node) editDialog(reply);
}

// The nearest dot, as a finger cannot hit one of five pixels.
function openNearest(event) {
  const box = event.currentTarget.getBoundingClientRect();
  const gap = ({ x, y }) =>
    Math.hypot(
      box.left + (box.width * parseFloat(at(x))) / 100 - event.clientX,
      box.top + (box.height * parseFloat(at(y))) / 100 - event.clientY,
    );
  const nearest = state.graph.nodes.reduce((a, b) => (gap(a) <= gap(b) ? a : b));
  if (gap(nearest) < REACH_PIXELS) open(nearest);
}

// The node with the most neighbours, as a class may lie in several patches.
function centreOf(nodes) {
  const nearness = (a, b) => 1 / (0.05 + Math.hypot(a.x - b.x, a.y - b.y));
  const density = nodes.map((a) => nodes.reduce((sum, b) => sum + nearness(a, b), 0));
  return nodes[density.indexOf(Math.max(...density))];
}

// The largest classes are named, unless a name would cover another.
function named(nodes) {
  const classes = [...Map.groupBy(nodes, (node) => node.label).values()];
  const placed = [];
  for (const centre of classes.sort((a, b) => b.length - a.length).map(centreOf)) {
    const width = (node) => 0.012 * Math.min(node.label.length, 20);
    const covers = (other) =>
      Math.abs(other.y - centre.y) < 0.07 &&
      Math.abs(other.x - centre.x) < 1.5 * (width(other) + width(centre));
    if (!placed.some(covers)) placed.push(centre);
  }
  return placed.slice(0, MAX_NAMES);
}

function Dot(node) {
  const { x, y, label, records, cluster } = node;
  const kind = cluster ? "suspected" : records ? "region" : "labelled";
  const radius = records ? Math.min(10, 3 + Math.log2(1 + records)) : 4.5;
  return html`<circle
    class=${kind}
    cx=${at(x)}
    cy=${at(y)}
    r=${radius}
    style=${{ color: colourOf(label) }}
  >
    <title>${titleOf(node)}</title>
  </circle>`;
}

function Name({ x, y, label }) {
  const anchor = x < 0.15 ? "start" : x > 0.85 ? "end" : "middle";
  const text =
    label === state.session.junk ? "junk" : label.length > 20 ? `${label.slice(0, 19)}…` : label;
  return html`<text x=${at(x)} y=${at(y)} dy=${y < 0.05 ? 18 : -8} text-anchor=${anchor}
    >${text}</text
  >`;
}

export class Graph extends Component {
  shouldComponentUpdate() {
    return state.graph?.version !== this.version;
  }

  render() {
    this.version = state.graph?.version;
    if (!state.graph) return html`<p class="muted">Drawing the graph.</p>`;
    const { nodes, edges, total, cluster_sizes } = state.graph;
    if (!nodes.length) return html`<p class="muted">The model has seen no records yet.</p>`;
    const regions = nodes.filter((node) => node.records);
    const labelled = nodes.filter((node) => !node.records);
    const suspected = Map.groupBy(
      regions.filter((node) => node.cluster),
      (node) => node.cluster,
    );
    const sizeOf = ([{ cluster }]) => cluster_sizes[cluster];
    const clusters = [...suspected.values()].sort((a, b) => sizeOf(b) - sizeOf(a));
    const largest = regions
      .filter((node) => !node.cluster && node.records > 1)
      .sort((a, b) => b.records - a.records)
      .slice(0, 3);
    return html`<div>
      <svg id="graph" role="img" aria-label="The graph in two dimensions" onClick=${openNearest}>
        <svg viewBox="-4 -4 100 100" preserveAspectRatio="none">
          <path
            d=${edges.map((ends) => `M${ends.map((end) => `${92 * nodes[end].x} ${92 * nodes[end].y}`).join("L")}`).join("")}
          />
        </svg>
        ${regions.map(Dot)} ${labelled.map(Dot)} ${named(labelled).map(Name)}
      </svg>
      <p class="legend">
        <span><i class="dot labelled" />labelled</span>
        <span><i class="dot region" />unlabelled region</span>
        <span><i class="dot suspected" />suspected class</span>
        ${nodes.length < total && html`<span>${count(nodes.length)} of ${count(total)} nodes</span>`}
      </p>
      <p class="regions">
        ${clusters.map((members) => html`<button onClick=${() => open(centreOf(members))}>Suspected class, ${plural(sizeOf(members), "record")}</button>`)}
        ${largest.map((node) => html`<button onClick=${() => open(node)}>${titleOf(node)}</button>`)}
      </p>
    </div>`;
  }
}

export function RegionDialog({ node, requests, candidates, error }) {
  return html`<${Dialog} id="region" title=${titleOf(node)}>
    ${error && html`<p class="bad">${sentence(error)}</p>`}
    ${
      requests &&
      html`<div class="scroll">
        <h3>${node.cluster ? "Its open requests" : "Open requests here"}</h3>
        ${!requests.length && html`<p class="muted">None. Of a record that nobody was asked about, only the vector is kept.</p>`}
        <ul>
          ${requests.map(
            (request) =>
              html`<li class="row">
                <span class="grow"><${InBrief} ...${request} /></span>
                <a class="button" href="#/label?request=${request.request_id}">Label</a>
              </li>`,
          )}
        </ul>
        <h3>Nearest labelled examples</h3>
        <${Examples} candidates=${candidates} withShares />
      </div>`
    }
  <//>`;
}
