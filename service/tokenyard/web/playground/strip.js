// A text drawn as coloured tokens, which the pointer and the keyboard can inspect.

import { fill, h } from "../shared/dom.js";
import { chip, drawText, tint } from "./glyphs.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

// A long text is drawn a batch at a time, as it scrolls into view. Each box that is drawn slows the next keystroke.
const BATCH = 150;
// After an edit, enough of the boxes that follow it are drawn again to keep a reader's view of it where it was.
const MOST_REDRAWN = 600;
// A number above a letter would break its join with the next.
const CURSIVE = /[\p{sc=Arabic}\p{sc=Syriac}\p{sc=Nko}\p{sc=Mongolian}]/u;

export class Strip {
  #text = "";
  #mode = "text";
  #pieces = [];
  #upcoming = [].values();
  #boxes = [];
  #highlighted = [];
  #onPoint;
  #onOpen;

  /** `onPoint(piece | null)` follows the pointer and the arrow keys. `onOpen(index)` asks how a token is made. */
  constructor(id, label, { onPoint, onOpen }) {
    this.#onPoint = onPoint;
    this.#onOpen = onOpen;
    this.element = h("div", {
      id,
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
    new ResizeObserver(() => requestAnimationFrame(() => this.#drawAhead())).observe(this.element);
  }

  /** The keyboard's place. It is kept on the element, where the history can save and restore it. */
  get #current() {
    return Number(this.element.dataset.position ?? 0);
  }

  /** `pieces` is an iterator. `mode` is what a box shows: its "text", or its token's "spelling" or "id". */
  show(text, pieces, mode) {
    // Boxes before the edit stay, and with them the reader's place.
    const drawn = this.#boxes.length;
    const old = { text: this.#text, pieces: this.#pieces, mode: this.#mode };
    [this.#text, this.#pieces, this.#upcoming, this.#mode] = [text, [], pieces, mode];
    const kept = mode === old.mode ? this.#countUnchanged(old) : 0;
    const rest = new Range();
    rest.selectNodeContents(this.element);
    if (kept) rest.setStartAfter(this.#boxes[kept - 1]);
    rest.deleteContents();

    this.#boxes.length = kept;
    this.#drawUpTo(Math.max(BATCH, Math.min(drawn, kept + MOST_REDRAWN)));
    this.#drawAhead();
  }

  say(message) {
    this.show("", [].values(), "text");
    fill(this.element, h("p", { class: "muted" }, message));
  }

  /** Marks the boxes that cover the same text as a piece of any strip. */
  highlight(piece) {
    const overlaps = (own) => own === piece || (own.start < piece.end && piece.start < own.end);
    for (const box of this.#highlighted) box.classList.remove("pointed");
    this.#highlighted = piece ? this.#boxes.filter((_, index) => overlaps(this.#pieces[index])) : [];
    for (const box of this.#highlighted) box.classList.add("pointed");
  }

  /** Takes pieces until there are `count`, or no more. Returns how many of that many there are. */
  #take(count) {
    while (this.#pieces.length < count) {
      const { done, value } = this.#upcoming.next();
      if (done) break;
      this.#pieces.push(value);
    }
    return Math.min(count, this.#pieces.length);
  }

  get #isWhole() {
    return this.#take(this.#boxes.length + 1) === this.#boxes.length;
  }

  #countUnchanged(old) {
    const summary = (source, all, index) => {
      const { start, end, tokens } = all[index];
      return [start, tokens.map(({ id }) => id), source.slice(all[index - 1]?.end ?? 0, end)].join();
    };
    const most = this.#take(this.#boxes.length);
    let count = 0;
    while (count < most && summary(old.text, old.pieces, count) === summary(this.#text, this.#pieces, count)) count++;
    return count;
  }

  /** A wide strip needs several batches before it can scroll at all. */
  #drawAhead() {
    const strip = this.element;
    const isNearEnd = () => strip.scrollHeight - strip.scrollTop < 1.5 * strip.clientHeight;
    while (!this.#isWhole && isNearEnd()) this.#drawUpTo(this.#boxes.length + BATCH);
  }

  #drawUpTo(count) {
    const pieces = this.#pieces;
    const drawGap = (start, end) => {
      if (this.#mode !== "text" || start >= end) return;
      const gap = this.#text.slice(start, end);
      this.#blockAt(start).append(gap.trim() ? h("s", { title: "No token stands for this." }, drawText(gap)) : gap);
    };
    const end = this.#take(count);
    for (let index = this.#boxes.length; index < end; index++) {
      const piece = pieces[index];
      drawGap(pieces[index - 1]?.end ?? 0, piece.start);
      const [block, box] = [this.#blockAt(piece.start), this.#box(piece, index)];
      if (box.classList.contains("word")) block.append(h("wbr"));
      this.#boxes.push(block.appendChild(box));
    }
    if (this.#isWhole) drawGap(pieces.at(-1)?.end ?? 0, this.#text.length);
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
    this.element.dataset.position = index;
    showTooltip(this.#boxes[index], piece.tokens);
  }

  #open(index) {
    if (this.#pieces[index]) this.#onOpen(this.#pieces[index].tokens[0].index);
  }

  #moveTo(wanted) {
    const index = Math.max(0, this.#take(wanted + 1) - 1);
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
