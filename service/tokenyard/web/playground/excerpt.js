// Finds a short part of a text in which a token is made just as it is in the whole.
// A word on its own will not do: how it is cut depends on the spaces and line breaks around it.

import { InputError, call } from "../shared/api.js";

// How far to reach on each side of the token's own word, the shortest first.
const REACHES = [
  { words: 1, tokens: 24 },
  { words: 8, tokens: 160 },
];
const WORD_END = /(?<=\S)\s/g;

/** The Explain view's fields for the token at `index`, where `row` is the whole text's result from /compare. */
export async function excerptFor(tokenizer, text, row, index, signal) {
  const [chosenStart] = row.offsets[index];
  for (const reach of REACHES) {
    const [start, end] = spanAround(text, row.offsets, index, reach);
    // Some tokenizers put a space before a text themselves, so the first word is tried with its own and without.
    const starts = text[start] === " " && start < chosenStart ? [start, start + 1] : [start];
    const texts = starts.map((each) => text.slice(each, end));
    const body = { tokenizer, texts, add_special_tokens: false, include: ["offsets"], offset_unit: "utf16" };
    const { results } = await call({ path: "/encode", body }, signal);

    const whole = new Set(marksOf(row, 0, Math.max(0, index - reach.tokens), index + reach.tokens + 1));
    const [chosen] = marksOf(row, 0, index, index + 1);
    const [best] = results
      .map((result, place) => {
        const marks = marksOf(result, starts[place], 0, Infinity);
        return { word: texts[place], token: marks.indexOf(chosen), strays: marks.filter((mark) => !whole.has(mark)) };
      })
      .filter(({ token }) => token >= 0)
      .sort((a, b) => a.strays.length - b.strays.length);
    if (best) return { tokenizer, word: best.word, token: String(best.token) };
  }
  throw new InputError("That token depends on more of the text than can be explained at once. Shorten the text.");
}

/** Each token's id and where it ends in the whole text, which together tell it from every other. */
const marksOf = ({ ids, offsets }, shift, from, to) =>
  ids.slice(from, to).map((id, place) => `${id} ${offsets[from + place][1] + shift}`);

function spanAround(text, offsets, index, { words, tokens }) {
  const [start, end] = offsets[index];
  const from = index > tokens ? offsets[index - tokens][0] : 0;
  const to = offsets[index + tokens]?.[1] ?? text.length;
  const wordEnds = Array.from(text.slice(from, to).matchAll(WORD_END), (match) => from + match.index);
  const isBlank = text.slice(start, end).trim() === "";
  const before = wordEnds.filter((position) => position <= start).at(-1 - words);
  const after = wordEnds.filter((position) => position >= end).at(isBlank ? words - 1 : words);
  return [before ?? from, after ?? to];
}
