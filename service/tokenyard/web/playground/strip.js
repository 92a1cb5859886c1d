// A text drawn as coloured tokens, which the pointer and the keyboard can inspect.

import { fill, h } from "../shared/dom.js";
import { chip, drawText, tint } from "./glyphs.js";
import { wordAround } from "./pieces.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

// A long text is drawn a batch at a time, as it scrolls into view.
const BATCH = 600;
// A number above a letter would break its join with the next.
const CURSIVE = /[\p{sc=Arabic}\p{sc=Syriac}\p{sc=Nko}\p{sc=Mongolian}]/u;

export class Strip {
  #text = "";
  #mode = "text";
  #pieces = [];
  #boxes = [];
  #highlighted = [];
  #current = 0;
  #onPoint;
  #onOpen;

  /** `onPoint(piece | null)` follows the pointer and the arrow keys. `onOpen(word)` asks for an explanation. */
  constructor(label, { onPoint, onOpen }) {
    this.#onPoint = onPoint;
    this.#onOpen = onOpen;
    this.element = h("div", {
      class: "strip",
      tabindex: 0,
      role: "group",
      "aria-label": label,
      "aria-describedby": "keys",
      onpointerover: ({ target }) => this.#point(this.#indexOf(target)),
      onpointerleave: ({ pointerType }) => pointerType === "touch" || this.#point(-1),
      ondblclick: ({ target }) => this.#open(this.#indexOf(target)),
      onfocus: () => this.element.matches(":focus-visible") && this.#moveTo(this.#current),
      onblur: () => this.#point(-1),
      onkeydown: (event) => this.#press(event),
      onscroll: () => this.#drawAhead(),
    });
  }

  /** `mode` is what a box shows: its "text", or its token's "spelling" or "id". */
  show(text, pieces, mode) {
    // Boxes before the edit stay, and with them the reader's place.
    const drawn = this.#boxes.length;
    const kept = mode === this.#mode ? this.#countUnchanged(text, pieces) : 0;
    const rest = new Range();
    rest.selectNodeContents(this.element);
    if (kept) rest.setStartAfter(this.#boxes[kept - 1]);
    rest.deleteContents();

    [this.#text, this.#pieces, this.#mode, this.#boxes.length] = [text, pieces, mode, kept];
    this.#drawUpTo(Math.max(BATCH, Math.min(drawn, kept + BATCH)));
    this.#drawAhead();
  }

  say(message) {
    this.show("", [], "text");
    fill(this.element, h("p", { class: "muted" }, message));
  }

  /** Marks the boxes that cover the same text as a piece of any strip. */
  highlight(piece) {
    const overlaps = (own) => own === piece || (own.start < piece.end && piece.start < own.end);
    for (const box of this.#highlighted) box.classList.remove("pointed");
    this.#highlighted = piece ? this.#boxes.filter((_, index) => overlaps(this.#pieces[index])) : [];
    for (const box of this.#highlighted) box.classList.add("pointed");
  }

  #countUnchanged(text, pieces) {
    const summary = (source, all, index) => {
      const { start, end, tokens } = all[index];
      return [start, tokens.map(({ id }) => id), source.slice(all[index - 1]?.end ?? 0, end)].join();
    };
    const most = Math.min(this.#boxes.length, pieces.length);
    let count = 0;
    while (count < most && summary(text, pieces, count) === summary(this.#text, this.#pieces, count)) count++;
    return count;
  }

  #drawAhead() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const isNearEnd = scrollHeight - scrollTop < 3 * clientHeight;
    if (isNearEnd && this.#boxes.length < this.#pieces.length) this.#drawUpTo(this.#boxes.length + BATCH);
  }

  #drawUpTo(count) {
    const pieces = this.#pieces;
    const drawGap = (start, end) => {
      if (this.#mode !== "text" || start >= end) return;
      const gap = this.#text.slice(start, end);
      this.#blockAt(start).append(gap.trim() ? h("s", { title: "No token stands for this." }, drawText(gap)) : gap);
    };
    for (let index = this.#boxes.length; index < Math.min(count, pieces.length); index++) {
      const piece = pieces[index];
      drawGap(pieces[index - 1]?.end ?? 0, piece.start);
      const [block, box] = [this.#blockAt(piece.start), this.#box(piece, index)];
      if (box.classList.contains("word")) block.append(h("wbr"));
      this.#boxes.push(block.appendChild(box));
    }
    if (this.#boxes.length === pieces.length) drawGap(pieces.at(-1)?.end ?? 0, this.#text.length);
  }

  /** Where the text from `position` on goes. Each line has a block, so that an edit lays out no other line again. */
  #blockAt(position) {
    const last = this.element.lastChild;
    const startsLine = this.#mode === "text" && this.#text[position - 1] === "\n" && last?.textContent.endsWith("\n");
    if (last && !startsLine) return last;
    return this.element.appendChild(h("div", { class: this.#mode === "text" ? "line" : "chips" }));
  }

  #box({ start, end, tokens }, index) {
    const kind = tokens.some((token) => token.unknown) ? "unknown" : tint(index);
    if (this.#mode !== "text") return chip(drawText(String(tokens[0][this.#mode])), kind);
    const text = this.#text.slice(start, end);
    const isShared = tokens.length > 1;
    const box = h("span", { class: `token ${kind}` }, drawText(text));
    box.classList.toggle("shared", isShared);
    box.classList.toggle("word", /^ \S/.test(text));
    if (isShared && !CURSIVE.test(text)) box.dataset.count = tokens.length;
    return box;
  }

  #indexOf(target) {
    return this.#boxes.indexOf(target.closest(".token, .chip"));
  }

  #point(index) {
    const piece = this.#pieces[index] ?? null;
    this.#onPoint(piece);
    if (!piece) return hideTooltip();
    this.#current = index;
    showTooltip(this.#boxes[index], piece.tokens);
  }

  #open(index) {
    if (this.#pieces[index]) this.#onOpen(wordAround(this.#text, this.#pieces[index]));
  }

  #moveTo(wanted) {
    const index = Math.max(0, Math.min(wanted, this.#pieces.length - 1));
    if (this.#pieces[index] && !this.#boxes[index]) this.#drawUpTo(index + BATCH);
    this.#boxes[index]?.scrollIntoView({ block: "nearest" });
    this.#point(index);
  }

  #press(event) {
    const action = {
      ArrowRight: () => this.#moveTo(this.#current + 1),
      ArrowLeft: () => this.#moveTo(this.#current - 1),
      Home: () => this.#moveTo(0),
      End: () => this.#moveTo(Infinity),
      Enter: () => this.#open(this.#current),
      Escape: () => this.#point(-1),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
