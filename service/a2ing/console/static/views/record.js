// Showing a record. The server has decided which parts lead, and what is a link or an image.

import { when } from "../format.js";
import { html } from "../html.js";

const LONG_TEXT = 280;
const LONG_VALUE = 40;
const leads = (part) => part.kind === "main" || part.kind === "log";
const isImage = (part) => part.kind === "image";

function Field({ kind, name, value }) {
  const link = html`<a href=${value} target="_blank" rel="noopener noreferrer">${value}</a>`;
  return html`<div class=${value.length > LONG_VALUE ? "wide" : ""}>
    <dt>${name}</dt>
    <dd dir="auto">
      ${kind === "text" ? value : link}
      ${kind === "blocked-image" && html`<small> (not an allowed image host)</small>`}
    </dd>
  </div>`;
}

export function InFull({ id, parts }) {
  const fields = parts.filter((part) => !leads(part) && !isImage(part));
  const main = parts.filter(leads);
  const size = (part) => (part.value.length > LONG_TEXT ? "long" : "");
  return html`<div class="meta">
    ${parts.filter(isImage).map((part) => html`<img src=${part.value} alt=${part.name || "The record"} />`)}
    ${main.map(
      (part) => html`
        ${main.length > 1 && html`<small>${part.name}</small>`}
        <p class="main-text ${part.kind} ${size(part)}" dir="auto">${part.value}</p>
      `,
    )}
    ${!parts.length && html`<p class="muted">This record came with nothing to show but its id.</p>`}
    <dl class=${main.length || parts.some(isImage) ? "" : "leading"}>
      ${fields.map(Field)} ${id && Field({ kind: "text", name: "id", value: id })}
    </dl>
  </div>`;
}

export function InBrief({ id, parts }) {
  const image = parts.find(isImage);
  const main = parts.filter(leads);
  const named = ({ name, value }) => (name ? `${name} ${value}` : value);
  const pieces = main.length
    ? main.map((part) => part.value)
    : image
      ? []
      : parts.slice(0, 12).map(named);
  const text = pieces.join(" · ") || (!image && (id ? `id ${id}` : "An example without an id"));
  return html`<span class="brief">
    ${image && html`<img src=${image.value} alt=${text ? "" : `Record ${id}`} />`}
    ${text && html`<span class=${main[0]?.kind} dir="auto">${text.slice(0, 300)}</span>`}
  </span>`;
}

export const byline = ({ by, at }) => `${by ?? "no name"}, ${when(at)}`;
