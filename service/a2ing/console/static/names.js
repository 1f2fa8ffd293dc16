// Matching what a person types against the known classes.

import { byName } from "./format.js";

const MAX_SIMILAR = 3;

// As the service spells a label.
export const tidy = (text) =>
  text
    .replace(/[\u00a0\u2007\u202f]/g, " ")
    .replace(/[\u200b\ufeff]/g, "")
    .normalize("NFC")
    .trim();

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// Also splits CamelCase, and letters from digits.
const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+|[\p{L}\p{M}]+/gu;
const analysed = new Map();

function analyse(name) {
  if (!analysed.has(name)) {
    const words = (name.match(WORD) ?? []).map(fold);
    const digits = name.match(/-?\d+/g)?.map(Number).join() ?? "";
    // From each word to the end, so that "bymerchant" finds "ReversedByMerchant".
    const tails = words.map((_, place) => words.slice(place).join(""));
    analysed.set(name, { folded: fold(name), words, tails, digits, joined: tails[0] ?? "" });
  }
  return analysed.get(name);
}

// Insertions, deletions, replacements and swaps of neighbours each count one.
function editDistance(a, b) {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = (rows[i] = [i]);
    for (let j = 1; j <= b.length; j++) {
      const replaced = rows[i - 1][j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        replaced,
        row[j - 1] + 1,
        rows[i - 1][j] + 1,
        swapped ? rows[i - 2][j - 2] + 1 : Infinity,
      );
    }
  }
  return rows[a.length][b.length];
}

function isSimilar(typed, known) {
  const [ours, theirs] = [analyse(typed), analyse(known)];
  const [a, b] = [ours.joined, theirs.joined];
  if (!a || ours.digits !== theirs.digits) return false; // "line 1" and "line 2" are meant to differ
  const longer = Math.max(a.length, b.length);
  const allowed = longer < 4 ? 0 : longer < 9 ? 1 : 2;
  if (Math.abs(a.length - b.length) > allowed) return false;
  const sorted = ({ words }) => words.toSorted().join();
  return sorted(ours) === sorted(theirs) || editDistance(a, b) <= allowed;
}

export const similarTo = (typed, classes) =>
  classes.filter((known) => known !== typed && isSimilar(typed, known)).slice(0, MAX_SIMILAR);

// `starting` have a word that starts with each typed word; `containing` hold the text elsewhere.
export function matches(typed, classes) {
  const { folded, words } = analyse(typed);
  const leads = (known) => analyse(known).folded.startsWith(folded);
  const fits = (known) =>
    words.length &&
    words.every((word) => analyse(known).tails.some((tail) => tail.startsWith(word)));
  const starting = new Set(classes.filter((known) => leads(known) || fits(known)));
  return {
    starting: [...starting].sort(
      (a, b) => leads(b) - leads(a) || a.length - b.length || byName(a, b),
    ),
    containing: classes.filter(
      (known) => !starting.has(known) && analyse(known).folded.includes(folded),
    ),
  };
}

// The first option is what Enter takes. A near-duplicate is a question, so then Enter only marks it.
export function optionsFor(typed, classes) {
  const as = (kind) => (label) => ({ label, kind });
  const others = classes.filter((known) => known !== typed);
  const { starting, containing } = matches(typed, others);
  const known = starting.map(as("known"));
  if (classes.includes(typed)) return [typed, ...starting, ...containing].map(as("known"));
  const similar = similarTo(typed, classes).filter((each) => !starting.includes(each));
  const rest = containing.filter((each) => !similar.includes(each)).map(as("known"));
  const unknown = [...similar.map(as("similar")), as("new")(typed)];
  // A number is a whole name: 1 is not the start of 10.
  return /^\d+$/.test(typed) ? [...unknown, ...known, ...rest] : [...known, ...unknown, ...rest];
}
