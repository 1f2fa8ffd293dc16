// The picture of the graph: a dot per node, coloured by class, and each class's name on its dots.

import { $, redraw } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [900, 480, 28];
const MAX_NAMES = 30;

// Steps of the golden angle keep the hues of neighbouring classes apart.
export const colourOf = (label, classes) =>
  `oklch(0.64 0.16 ${(classes.indexOf(label) * 137.5 + 255) % 360})`;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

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
      const [x, y] = ["x", "y"].map((axis) => median(members.map((node) => node[axis])));
      const anchor = x < 90 ? "start" : x > WIDTH - 90 ? "end" : "middle";
      return shape("text", { x, y: y - 9, "text-anchor": anchor }, label.slice(0, 24));
    }),
  ]);
}
