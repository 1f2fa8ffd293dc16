// A line chart of the error against the number of labels.

import { count, percent } from "../format.js";
import { html } from "../html.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 9, 95, 12, 190];

// Round values from zero to `highest` or just past it.
function ticksTo(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(highest / 4));
  const step = magnitude * [1, 2, 5, 10].find((factor) => 4 * factor * magnitude >= highest);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, place) => place * step);
}

// Across, places are percentages, so that the chart fills any width and its text keeps its size.
export function Curve({ points }) {
  const across = ticksTo(Math.max(...points.map(([labels]) => labels)));
  const up = ticksTo(Math.max(0.04, ...points.map(([, error]) => error)));
  const x = (labels) => `${LEFT + ((RIGHT - LEFT) * labels) / across.at(-1)}%`;
  const y = (error) => BOTTOM - ((BOTTOM - TOP) * error) / up.at(-1);
  const say = ([labels, error]) => `${percent(error, 1)} wrong at ${count(labels)} labels`;
  return html`<svg
    class="chart"
    width="100%"
    height=${HEIGHT}
    role="img"
    aria-label=${points.map(say).join(", ")}
  >
    ${up.map(
      (error) => html`
        <line class="grid" x1=${x(0)} x2="${RIGHT}%" y1=${y(error)} y2=${y(error)} />
        <text x=${x(0)} dx="-6" y=${y(error) + 4} text-anchor="end">${percent(error)}</text>
      `,
    )}
    ${across.map((labels) => html`<text x=${x(labels)} y=${BOTTOM + 20} text-anchor="middle">${count(labels)}</text>`)}
    ${points.map((point, place) => {
      const [labels, error] = point;
      const [lastLabels, lastError] = points[place - 1] ?? point;
      return html`
        <line x1=${x(lastLabels)} y1=${y(lastError)} x2=${x(labels)} y2=${y(error)} />
        <circle cx=${x(labels)} cy=${y(error)} r="4"><title>${say(point)}</title></circle>
      `;
    })}
  </svg>`;
}
