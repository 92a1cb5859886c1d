// One tokenizer's card in the Compare view: its count, its bar and its tokens.

import { bar, fill, h, number, plural } from "../shared/dom.js";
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
    this.strip = new Strip(`strip-${ref}`, `Tokens of ${ref}`, listeners);
    const parts = [this.#head, this.strip.element, this.#foot];
    this.element = h("article", { class: "panel card", "aria-label": ref }, parts);
  }

  /** `row` is this tokenizer's result from /compare, and `rows` are every card's. */
  show(text, row, rows, mode) {
    const { algorithm, vocab_size, unknown_id, has_ids } = this.#details;
    const standing = standingOf(row, rows);
    this.element.classList.toggle("best", standing === "fewest");
    this.element.classList.toggle("unranked", row.unknown > 0);
    fill(
      this.#head,
      h("h2", {}, this.#ref),
      h("span", { class: "total" }, h("strong", {}, number(row.count)), row.count === 1 ? " token" : " tokens"),
      h("span", { class: "muted" }, has_ids ? algorithm : "counts only"),
      h("span", { class: "standing" }, standing),
      bar(row.count, Math.max(...rows.map(({ count }) => count))),
    );
    fill(
      this.#foot,
      plural(vocab_size, has_ids ? "id" : "known token"),
      row.count > 0 && ` · ${number(row.bytes_per_token)} bytes a token`,
      has_ids &&
        !row.lossless &&
        h("span", { class: "badge", title: "Decoding the ids gives a different text." }, "lossy"),
    );
    if (row.ids) this.strip.show(text, piecesOf(text, row, unknown_id, mode === "text"), mode);
    else if (!has_ids) this.strip.say("This vocabulary can count a text, but its ids are not known.");
    else
      this.strip.say("Too long to draw, but the count is of the whole text. Shorten it, or choose fewer tokenizers.");
  }
}

/** One unknown token can swallow a whole sentence, so a count that has any is not ranked. */
function standingOf(row, rows) {
  if (row.unknown) return `${number(row.unknown)} unknown`;
  const counts = rows.filter(({ unknown }) => !unknown).map(({ count }) => count);
  const fewest = Math.min(...counts);
  if (fewest === 0 || fewest === Math.max(...counts)) return "";
  return row.count === fewest ? "fewest" : `${number(row.count / fewest)}× the fewest`;
}
