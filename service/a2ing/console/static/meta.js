// Showing a record's meta. The server has decided what is a text, a link or an image.

import { el } from "./dom.js";

const MAIN_TEXT = /^(|text|question|message|body|content|title|subject)$/i;

const link = (url) => el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url);
const image = (part) => el("img", { src: part.value, alt: part.name || "image" });

function mainText(parts) {
  const texts = parts.filter((part) => part.kind === "text");
  const named = texts.filter((part) => MAIN_TEXT.test(part.name));
  if (named.length || parts.some((part) => part.kind === "image")) return named;
  return texts.sort((a, b) => b.value.length - a.value.length).slice(0, 1);
}

function field(part) {
  const value = part.kind === "text" ? part.value : link(part.value);
  const note = part.kind === "blocked-image" && el("small", {}, " (not an allowed image host)");
  return [el("dt", {}, part.name), el("dd", { dir: "auto" }, value, note)];
}

export function inFull({ id, parts }) {
  const main = mainText(parts);
  const images = parts.filter((part) => part.kind === "image");
  const rest = parts.filter((part) => !main.includes(part) && !images.includes(part));
  return el(
    "div.meta",
    {},
    images.map(image),
    main.map((part) => el("p.main-text", { dir: "auto", title: part.name }, part.value)),
    !parts.length && el("p.muted", {}, "This record came without meta, so there is only its id."),
    el("dl", {}, [...rest, { kind: "text", name: "id", value: id }].flatMap(field)),
  );
}

export function inBrief({ id, parts }) {
  const picture = parts.find((part) => part.kind === "image");
  const fallback = parts[0]?.value ?? (id ? `id ${id}` : "An example without an id");
  const text = mainText(parts)[0]?.value ?? (picture ? "" : fallback);
  return el(
    "span.brief",
    {},
    picture && image(picture),
    text && el("span", { dir: "auto" }, text.slice(0, 300)),
  );
}
