// The ids, spellings and bytes of the tokens in one box.

import { byId, fill, h, number } from "../shared/dom.js";
import { chip, drawText, fromBase64, hexBytes } from "./glyphs.js";

const MOST_ROWS = 16;
const MARGIN = 8;

const tooltip = byId("tooltip");
let anchor = null;

export function showTooltip(box, tokens) {
  const [first, last] = [tokens[0], tokens.at(-1)].map(({ index }) => number(index + 1));
  const isUnknown = tokens.some((token) => token.unknown);
  fill(
    tooltip,
    h("p", { class: "muted" }, first === last ? `Token ${first}` : `Tokens ${first} to ${last} share this text`),
    h(
      "table",
      {},
      h(
        "tr",
        {},
        ["Id", "Spelling", "Bytes"].map((name) => h("th", {}, name)),
      ),
      tokens.slice(0, MOST_ROWS).map(row),
    ),
    tokens.length > MOST_ROWS && h("p", { class: "muted" }, `and ${number(tokens.length - MOST_ROWS)} more`),
    isUnknown && h("p", {}, "Unknown: the vocabulary cannot spell this text."),
  );
  tooltip.hidden = false;
  anchor = box;
  place();
}

export function hideTooltip() {
  tooltip.hidden = true;
}

function row({ id, spelling, base64 }) {
  const cells = [h("strong", {}, id), chip(drawText(spelling)), hexBytes(fromBase64(base64))];
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", { class: "code" }, cell)),
  );
}

function place() {
  if (tooltip.hidden) return;
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = bottom + height + 2 * MARGIN < innerHeight;
  const rightmost = document.documentElement.clientWidth - width - MARGIN;
  tooltip.style.left = `${Math.max(MARGIN, Math.min(left, rightmost))}px`;
  tooltip.style.top = `${fitsBelow ? bottom + MARGIN : Math.max(MARGIN, top - height - MARGIN)}px`;
}

addEventListener("scroll", place, { capture: true, passive: true });
