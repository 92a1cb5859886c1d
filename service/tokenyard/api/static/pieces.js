// Lays tokens over the text that they came from. A piece, `{start, end, tokens}`, is what gets drawn as one box.

const graphemes = new Intl.Segmenter();

/** With `joinShared`, tokens that share a character make one piece, since half a character cannot be drawn. */
export function piecesOf(text, row, unknownId, joinShared) {
  const pieces = [];
  row.ids.forEach((id, index) => {
    const token = { id, index, spelling: row.tokens[index], base64: row.bytes[index], unknown: id === unknownId };
    const [start, end] = row.offsets[index];
    const last = pieces.at(-1);
    if (joinShared && last && (start < last.end || (start === last.end && splitsCharacter(text, last)))) {
      last.tokens.push(token);
      last.end = Math.max(last.end, end);
    } else {
      // Some files trim spaces from their offsets. If nothing was lost, what lies before a token is part of it.
      pieces.push({ start: row.lossless ? Math.min(start, last?.end ?? 0) : start, end, tokens: [token] });
    }
  });
  return pieces;
}

/** Whether the piece ends inside what a reader sees as one character: a flag, or a letter and its accent. */
function splitsCharacter(text, { start, end }) {
  const isPlain = (position) => text.charCodeAt(position) < 0x300;
  if (start === end || end >= text.length || (isPlain(end - 1) && isPlain(end))) return false;
  return graphemes.segment(text.slice(start, end + 2)).containing(end - start).index < end - start;
}

/** The word around a piece, with the space before it, which most tokenizers take as part of the word. */
export function wordAround(text, { start, end }) {
  const reach = 30;
  const inside = text.slice(start, end);
  const before = /^\s/.test(inside) ? "" : text.slice(Math.max(0, start - reach), start).match(/ ?\S*$/)[0];
  const after = /\s$/.test(inside) ? "" : text.slice(end, end + reach).match(/^\S*/)[0];
  return before + inside + after;
}
