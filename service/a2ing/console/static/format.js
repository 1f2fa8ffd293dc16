import { state } from "./state.js";

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share, digits = 0) =>
  share == null ? "–" : `${(100 * share).toFixed(digits)}%`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const isJunk = (label) => label === state.session.junk;
export const quoted = (label) => (isJunk(label) ? "junk" : `“${label}”`);
export const byName = new Intl.Collator("en", { numeric: true }).compare;

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
// Labels stored before times were kept have none.
export const when = (seconds) => (seconds ? DATE.format(1000 * seconds) : "time unknown");

export function ago(seconds) {
  const minutes = Math.floor((Date.now() / 1000 - seconds) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / 1440)} days ago`;
}

// From the value of a datetime-local field.
export const secondsOf = (local) => (local ? new Date(local).getTime() / 1000 : null);
