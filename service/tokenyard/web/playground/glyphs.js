// Makes white space, invisible characters and stray bytes visible.

import { h } from "../shared/dom.js";

const TINTS = 5;
const BLANKS = { " ": "space", "\t": "tab", "\n": "newline" };
// The joiners, variation selectors and tags are left to do their work on the characters beside them.
const HIDDEN = /((?![\u200c\u200d\u{e0020}-\u{e007f}])[\p{Cc}\p{Cf}\p{Z}])/u;
const NOTHING_TO_SEE = /^\p{Default_Ignorable_Code_Point}+$/u;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const hex = (value, digits) => value.toString(16).toUpperCase().padStart(digits, "0");
const label = (text) => h("span", { class: "label" }, text);
const codePoint = (character) => label(`U+${hex(character.codePointAt(0), 4)}`);

export const tint = (index) => `tint-${index % TINTS}`;

export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

export const hexBytes = (bytes) => Array.from(bytes, (byte) => hex(byte, 2)).join(" ");

export function drawText(text) {
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return NOTHING_TO_SEE.test(part) ? [...part].map(codePoint) : part;
    return part in BLANKS ? h("span", { class: BLANKS[part] }, part) : codePoint(part);
  });
}

/** Whole characters as text, and the bytes of broken ones in hex. */
export function drawBytes(bytes) {
  const drawn = [];
  let text = "";
  for (let start = 0; start < bytes.length;) {
    const size = Math.max(1, Math.clz32(~(bytes[start] << 24))); // A first byte has as many leading ones.
    try {
      text += utf8.decode(bytes.subarray(start, start + size));
      start += size;
    } catch {
      drawn.push(drawText(text), label(hex(bytes[start++], 2)));
      text = "";
    }
  }
  return [drawn, drawText(text)];
}

// Byte-level vocabularies spell printable bytes as themselves, and the others, in order, from U+0100 on.
const UNPRINTABLE = [...Array(256).keys()].filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

export function drawByteSpelling(spelling) {
  const codes = Array.from(spelling, (character) => character.codePointAt(0));
  const bytes = codes.map((code) => (code < 256 ? code : UNPRINTABLE[code - 256]));
  return bytes.includes(undefined) ? drawText(spelling) : drawBytes(Uint8Array.from(bytes));
}

/** A token on its own, outside running text. */
export const chip = (content, kind = "") => h("bdi", { class: `chip ${kind}` }, content);
