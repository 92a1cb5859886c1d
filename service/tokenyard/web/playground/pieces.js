// Lays tokens over the text that they came from. A piece, `{start, end, tokens}`, is what gets drawn as one box.

const SPACE_MARK = "▁";
const graphemes = new Intl.Segmenter();

/**
 * Yields the pieces as they are asked for, since a long text has far more than are drawn.
 * With `joinShared`, tokens that share a character make one piece, since half a character cannot be drawn.
 */
export function* piecesOf(text, row, unknownId, joinShared) {
  let last = null;
  for (const [index, id] of row.ids.entries()) {
    const token = { id, index, spelling: row.tokens[index], base64: row.bytes[index], unknown: id === unknownId };
    const [start, end] = spanOf(token, row.offsets[index], last?.end ?? 0, text, row.lossless);
    if (joinShared && last && (start < last.end || (start === last.end && splitsCharacter(text, last)))) {
      last.tokens.push(token);
      last.end = Math.max(last.end, end);
    } else {
      if (last) yield last;
      last = { start, end, tokens: [token] };
    }
  }
  if (last) yield last;
}

/** A token's offsets, with the spaces that some files leave out of them. The text before `free` is taken. */
function spanOf({ spelling }, [start, end], free, text, isLossless) {
  // A lone mark that a tokenizer puts before a word is given the word's first character.
  if (spelling === SPACE_MARK && !/[\s▁]/.test(text.slice(start, end))) end = start;
  if (start <= free) return [start, end];
  if (isLossless) return [free, end];
  const hasLostSpace = spelling.startsWith(SPACE_MARK) && text[start - 1] === " " && text[start] !== " ";
  return [hasLostSpace ? start - 1 : start, end];
}

/** Whether the piece ends inside what a reader sees as one character: a flag, or a letter and its accent. */
function splitsCharacter(text, { start, end }) {
  const isPlain = (position) => text.charCodeAt(position) < 0x300;
  if (start === end || end >= text.length || (isPlain(end - 1) && isPlain(end))) return false;
  return graphemes.segment(text.slice(start, end + 2)).containing(end - start).index < end - start;
}
