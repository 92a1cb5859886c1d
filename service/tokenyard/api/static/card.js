// One tokenizer's card in the Compare view: its count, its bar and its tokens.

import { bar, fill, h, number } from "./dom.js";
import { piecesOf } from "./pieces.js";
import { Strip } from "./strip.js";

export class Card {
  #ref;
  #details;
  #head = h("header");
  #foot = h("footer", { class: "row muted" });

  constructor(ref, details, listeners) {
    this.#ref = ref;
    this.#details = details;
    this.strip = new Strip(`Tokens of ${ref}`, listeners);
    const parts = [this.#head, this.strip.element, this.#foot];
    this.element = h("article", { class: "panel card", "aria-label": ref }, parts);
  }

  /** `row` is this tokenizer's result from /compare, and `counts` are every card's. */
  show(text, row, counts, mode) {
    const most = Math.max(...counts);
    const isFewest = row.relative === 1 && row.count < most;
    const { algorithm, vocab_size, unknown_id } = this.#details;
    this.element.classList.toggle("best", isFewest);
    fill(
      this.#head,
      h("h2", {}, this.#ref),
      h("span", { class: "total" }, h("strong", {}, number(row.count)), row.count === 1 ? " token" : " tokens"),
      h("span", { class: "muted" }, `${algorithm} · ${number(vocab_size)} ids`),
      h("span", { class: "standing" }, isFewest ? "fewest" : row.relative > 1 && `${number(row.relative)}× the fewest`),
      bar(row.count, most),
    );
    fill(
      this.#foot,
      row.count > 0 && `${number(row.bytes_per_token)} bytes a token`,
      row.unknown > 0 && h("span", { class: "badge bad" }, `${number(row.unknown)} unknown`),
      !row.lossless && h("span", { class: "badge", title: "Decoding the ids gives a different text." }, "lossy"),
    );
    if (row.ids) this.strip.show(text, piecesOf(text, row, unknown_id, mode === "text"), mode);
    else this.strip.say("Too long to draw, but the count is of the whole text. Shorten it, or choose fewer tokenizers.");
  }
}
