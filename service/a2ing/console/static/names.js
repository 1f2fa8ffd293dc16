// Matching what a person types against the known classes.

const MAX_COMPLETIONS = 7;
const MAX_SIMILAR = 3;

export const tidy = (text) => text.normalize("NFC").trim();

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const words = (text) =>
  fold(text)
    .split(/[\s_\-./:,]+/)
    .filter(Boolean);
const digits = (text) => text.match(/-?\d+/g)?.map(Number).join() ?? "";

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
  const [ours, theirs] = [words(typed), words(known)];
  const [a, b] = [ours.join(""), theirs.join("")];
  if (digits(a) !== digits(b)) return false; // "line 1" and "line 2" are meant to differ
  if (ours.sort().join() === theirs.sort().join()) return true;
  const longer = Math.max(a.length, b.length);
  const allowed = longer < 4 ? 0 : longer < 9 ? 1 : 2;
  return Math.abs(a.length - b.length) <= allowed && editDistance(a, b) <= allowed;
}

export const similarTo = (typed, classes) =>
  classes.filter((known) => known !== typed && isSimilar(typed, known)).slice(0, MAX_SIMILAR);

function completions(typed, classes) {
  const parts = words(typed);
  const leads = (known) => fold(known).startsWith(fold(typed));
  const fits = (known) =>
    parts.length && parts.every((part) => words(known).some((word) => word.startsWith(part)));
  return classes
    .filter((known) => leads(known) || fits(known))
    .sort((a, b) => leads(b) - leads(a) || a.length - b.length || a.localeCompare(b));
}

// The first option is what Enter takes. A near-duplicate is a question, so then Enter only marks it.
export function optionsFor(typed, classes) {
  const as = (kind) => (label) => ({ label, kind });
  const completed = completions(typed, classes).filter((known) => known !== typed);
  const known = completed.slice(0, MAX_COMPLETIONS).map(as("known"));
  if (classes.includes(typed)) return [as("known")(typed), ...known];
  const similar = similarTo(typed, classes)
    .filter((each) => !completed.includes(each))
    .map(as("similar"));
  const created = as("new")(typed);
  // A number is a whole name: 1 is not the start of 10.
  if (/^\d+$/.test(typed)) return [...similar, created, ...known];
  return [...known, ...similar, created];
}
