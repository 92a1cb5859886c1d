// The Compare view: one text under several tokenizers.

import { call, refresher, tokenizerPath } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { byId, fill, h, plural } from "../shared/dom.js";
import { preferences } from "../shared/storage.js";
import { Card } from "./card.js";
import { startCosts } from "./costs.js";
import { EXAMPLES, WELCOME } from "./examples.js";
import { hideTooltip } from "./tooltip.js";

const FIRST_CHOICE = 4;

/** `explain(ref, text)` opens the Explain view. */
export function startCompare(tokenizers, explain) {
  const editor = byId("text");
  const cards = new Map();
  const chosen = () => [...byId("chosen").querySelectorAll(":checked")].map((box) => box.value);
  const request = () => ({
    path: "/compare",
    body: { text: editor.value, tokenizers: chosen(), include: ["tokens", "offsets", "bytes"], offset_unit: "utf16" },
  });

  async function cardFor(ref) {
    if (!cards.has(ref)) {
      const onPoint = (piece) => cards.forEach((card) => card.strip.highlight(piece));
      const details = await call({ path: tokenizerPath(ref) });
      cards.set(ref, new Card(ref, details, { onPoint, onOpen: (text) => explain(ref, text) }));
    }
    return cards.get(ref);
  }

  const refreshCards = refresher(byId("compare-problem"), async () => {
    const asked = request();
    const { text, tokenizers: refs } = asked.body;
    const container = byId("cards");
    byId("text-size").textContent = sizeOf(text);
    if (!refs.length) return fill(container, h("p", { class: "muted" }, "Choose a tokenizer to see its tokens."));

    container.classList.add("stale");
    const [{ results }, ...shown] = await Promise.all([tokensOrCounts(asked), ...refs.map(cardFor)]);
    const elements = shown.map((card) => card.element);
    // Putting a card back would lose its focus and its scrolling.
    const unchanged = (element, index) => container.children[index] === element;
    if (elements.length !== container.children.length || !elements.every(unchanged)) fill(container, elements);
    const mode = byId("mode").querySelector(":checked").value;
    hideTooltip();
    cards.forEach((card) => card.strip.highlight(null));
    shown.forEach((card, index) => card.show(text, results[index], results, mode));
    container.classList.remove("stale");
  });

  const refreshCosts = startCosts(() => editor.value);
  function refresh() {
    refreshCards();
    refreshCosts();
  }

  function exampleButton([name, text]) {
    function onclick() {
      editor.value = text;
      refresh();
    }
    return h("button", { class: "pill", onclick }, name);
  }

  editor.value ||= WELCOME;
  editor.addEventListener("input", refresh);
  fill(byId("examples"), Object.entries(EXAMPLES).map(exampleButton));
  fill(byId("chosen"), checkboxes(tokenizers));
  byId("chosen").addEventListener("change", () => {
    preferences.set("tokenizers", chosen());
    refreshCards();
  });
  byId("mode").addEventListener("change", refreshCards);
  copiesCurl(byId("compare-curl"), request);
  return { show: refresh };
}

function checkboxes(tokenizers) {
  const remembered = tokenizers.filter(({ ref }) => preferences.get("tokenizers")?.includes(ref));
  const checked = remembered.length ? remembered : firstChoice(tokenizers);
  return tokenizers.map((each) => {
    const box = h("input", { type: "checkbox", value: each.ref, checked: checked.includes(each) });
    return h("label", { class: "pill" }, box, each.ref);
  });
}

/** The default, today's commonest vocabulary, and then as many different algorithms as there are. */
function firstChoice(tokenizers) {
  const latest = tokenizers.filter((each) => each.latest);
  const isNewKind = (each) => latest.find(({ algorithm }) => algorithm === each.algorithm) === each;
  const favourites = latest.filter(({ name }) => name === "o200k_base");
  return [...new Set([tokenizers[0], ...favourites, ...latest.filter(isNewKind), ...latest])].slice(0, FIRST_CHOICE);
}

/** The server counts far more text than it will list the tokens of. */
async function tokensOrCounts(request) {
  try {
    return await call(request);
  } catch (error) {
    if (error.code !== "limit_exceeded") throw error;
    return call({ ...request, body: { ...request.body, include: [] } });
  }
}

function sizeOf(text) {
  const surrogatePairs = text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0;
  return [
    plural(text.match(/\S+/g)?.length ?? 0, "word"),
    plural(text.length - surrogatePairs, "character"),
    plural(new TextEncoder().encode(text).length, "byte"),
  ].join(" · ");
}
