// The Explain view: from a text to its words, and from one word to its tokens.

import { call, refresher } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { byId, fact, fill, h } from "../shared/dom.js";
import { chip, drawByteSpelling, drawText, tint } from "./glyphs.js";
import { lessonFor } from "./lessons.js";
import { startStepper } from "./stepper.js";

export function startExplain() {
  const [select, input] = [byId("explain-tokenizer"), byId("explain-text")];
  const teach = startStepper();
  const request = () => ({ path: "/explain", body: { tokenizer: select.value, text: input.value } });
  let wantsFocus = false;

  const refresh = refresher(byId("explain-problem"), async () => {
    try {
      draw(await call(request()), teach);
    } catch (error) {
      fill(byId("stages"));
      teach(null);
      throw error;
    }
    if (wantsFocus) byId("step").focus();
    wantsFocus = false;
  });

  select.addEventListener("change", refresh);
  input.addEventListener("input", refresh);
  copiesCurl(byId("explain-curl"), request);
  return {
    show: refresh,
    choose(ref, text) {
      [select.value, input.value, wantsFocus] = [ref, text, true];
    },
  };
}

function draw({ algorithm, normalized, words, tokens, ids }, teach) {
  const spell = algorithm === "byte-bpe" ? drawByteSpelling : drawText;
  const buttons = words.map((word) => h("button", { onclick: () => pick(word) }, h("bdi", {}, drawText(word.text))));
  const withId = (token, index) =>
    h("span", { class: "numbered" }, chip(spell(token), tint(index)), h("small", {}, ids[index]));

  function pick(word) {
    buttons.forEach((button, index) => (button.ariaPressed = words[index] === word));
    teach(word && lessonFor(word, spell));
  }

  fill(
    byId("stages"),
    fact("Normalized", h("bdi", { class: "code" }, drawText(normalized))),
    fact("Pick a word", h("div", { id: "words", class: "chips" }, buttons)),
    fact("Tokens", h("div", { class: "chips" }, tokens.map(withId))),
  );
  // The word that is cut the most has the most to show.
  pick(words.reduce((best, word) => (word.ids.length > best.ids.length ? word : best), words[0]));
}
