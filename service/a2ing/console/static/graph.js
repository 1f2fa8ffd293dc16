// The picture of the graph: a dot per node, coloured by class, and each class's name on its dots.

import { $, redraw } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [720, 480, 28];
const MAX_NAMES = 30;

// The golden angle spreads the hues. Where they come close again, the lightness differs.
export function colourOf(label, classes) {
  const place = Math.max(0, classes.indexOf(label));
  const lightness = [0.58, 0.8, 0.45][Math.floor(place / 5) % 3];
  return `oklch(${lightness} 0.16 ${(place * 137.5 + 255) % 360})`;
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The node with the most company, as a class may lie in several patches.
function heartOf(nodes) {
  const nearness = (a, b) => 1 / (30 + Math.hypot(a.x - b.x, a.y - b.y));
  const company = nodes.map((a) => nodes.reduce((sum, b) => sum + nearness(a, b), 0));
  return nodes[company.indexOf(Math.max(...company))];
}

export function drawGraph({ places, labels, edges, total }, classes) {
  $("graph-note").textContent =
    places.length < total
      ? `${places.length} of ${total.toLocaleString("en")} nodes`
      : "similar records lie close together";
  const nodes = places.map(([x, y], place) => ({
    x: MARGIN + x * (WIDTH - 2 * MARGIN),
    y: MARGIN + y * (HEIGHT - 2 * MARGIN),
    label: labels[place],
  }));
  const largest = [...Map.groupBy(nodes, (node) => node.label)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  redraw($("graph"), [places, labels, classes], () => [
    shape("path", {
      d: edges.map(([a, b]) => `M${nodes[a].x} ${nodes[a].y}L${nodes[b].x} ${nodes[b].y}`).join(""),
    }),
    ...nodes.map(({ x, y, label }) =>
      shape(
        "circle",
        { cx: x, cy: y, r: 5, fill: colourOf(label, classes) },
        shape("title", {}, label),
      ),
    ),
    ...largest.slice(0, MAX_NAMES).map(([label, members]) => {
      const { x, y } = heartOf(members);
      const anchor = x < 90 ? "start" : x > WIDTH - 90 ? "end" : "middle";
      return shape("text", { x, y: y - 9, "text-anchor": anchor }, label.slice(0, 24));
    }),
  ]);
}
