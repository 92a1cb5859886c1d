// The Explain view: from a text to its words, and from one word to the chosen token.

import { call } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { byId, fact, fill, h } from "../shared/dom.js";
import { Query } from "../shared/query.js";
import { bind } from "./controls.js";
import { chip, drawByteSpelling, drawText, tint } from "./glyphs.js";
import { lessonFor } from "./lessons.js";
import { state, update } from "./state.js";
import { startStepper } from "./stepper.js";
import { detailsWithIds } from "./tokenizers.js";

const FROM_THE_START = { token: "", step: "0" };

export function startExplain() {
  const teach = startStepper();
  const request = () => ({
    path: "/explain",
    body: { tokenizer: state.tokenizer, text: state.word, add_special_tokens: false },
  });
  const explaining = new Query({
    problem: byId("explain-problem"),
    figures: byId("explanation"),
    async load(asked, signal) {
      await detailsWithIds(asked.body.tokenizer, signal);
      return call(asked, signal);
    },
    draw: (answer) => teach(drawStages(answer)),
    clear() {
      fill(byId("stages"));
      teach(null);
    },
  });

  bind(byId("explain-tokenizer"), "tokenizer", { ...FROM_THE_START, offset: "0" });
  bind(byId("explain-text"), "word", FROM_THE_START);
  copiesCurl(byId("explain-curl"), request);
  return () => explaining.ask(request());
}

/** Returns the chosen token's lesson, if there is a token. */
function drawStages({ algorithm, normalized, words }) {
  const spell = algorithm === "byte-bpe" ? drawByteSpelling : drawText;
  const tokens = words.flatMap((word) => word.ids.map((id, place) => ({ word, place, id })));
  const chosen = tokens.find((_, index) => String(index) === state.token) ?? firstOfMostCut(tokens);

  function choice(id, isChosen, index, content) {
    const onclick = () => update({ token: String(index), step: "0" });
    return h("button", { id, "aria-pressed": String(isChosen), onclick }, content);
  }
  function wordButton(word, index) {
    const first = tokens.findIndex((token) => token.word === word);
    return first >= 0 && choice(`word-${index}`, word === chosen.word, first, h("bdi", {}, drawText(word.text)));
  }
  function tokenButton(token, index) {
    const content = [chip(spell(token.word.tokens[token.place]), tint(index)), h("small", {}, token.id)];
    return choice(`token-${index}`, token === chosen, index, content);
  }

  fill(
    byId("stages"),
    normalized && fact("Normalized", h("bdi", { class: "code" }, drawText(normalized))),
    chosen
      ? [
          fact("Words", h("div", { id: "words", class: "chips" }, words.map(wordButton))),
          fact("Pick a token", h("div", { id: "tokens", class: "chips" }, tokens.map(tokenButton))),
        ]
      : fact("Tokens", state.word ? "None. This tokenizer drops all of this text." : "None. Type a word above."),
  );
  return chosen && lessonFor(chosen.word, chosen.place, spell);
}

/** The word that is cut the most has the most to show. */
const firstOfMostCut = (tokens) =>
  tokens.reduce((best, token) => (token.word.ids.length > best.word.ids.length ? token : best), tokens[0]);
