import { element } from "../dom.js";

const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
// Scripts without spaces have no edge of a word to look for.
const LETTER = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}]";

/** Where the phrases are in the text, in order. They may overlap. */
function places(text, phrases) {
  const found = phrases.flatMap((phrase) => {
    const words = phrase.split(" ").map(literal).join("[^\\p{L}\\p{N}]*");
    return [...text.matchAll(new RegExp(`(?<!${LETTER})${words}(?!${LETTER})`, "giu"))];
  });
  return found.map((match) => [match.index, match.index + match[0].length]).sort((a, b) => a[0] - b[0]);
}

/** The text as nodes, with these words and phrases marked. */
export function withMarks(text, phrases) {
  const nodes = [];
  let done = 0;
  for (const [start, end] of places(text, phrases)) {
    if (end <= done) continue;
    if (start > done || !nodes.length) nodes.push(text.slice(done, start), element("mark"));
    nodes.at(-1).append(text.slice(Math.max(start, done), end));
    done = end;
  }
  return [...nodes, text.slice(done)];
}

/** Copies a field's text to the mirror behind it. */
export function markWords(field, phrases) {
  // The space gives a last, empty line its height.
  field.previousElementSibling.replaceChildren(...withMarks(field.value, phrases), " ");
}
