// The playground's start, and the switch between its views.

import { call } from "../shared/api.js";
import { byId, fill, h, prose } from "../shared/dom.js";
import { startTheme } from "../shared/theme.js";
import { startCompare } from "./compare.js";
import { startExplain } from "./explain.js";
import { hideTooltip } from "./tooltip.js";
import { startVocabulary } from "./vocabulary.js";

/** Those that have ids to show, the default first and the demo last. `ref` is the shortest name for each. */
async function loadTokenizers() {
  const answer = await call({ path: "/tokenizers" });
  if (!answer.default) {
    throw new Error("The loaded tokenizers only count, so there are no tokens to show. Run `tokenyard pull gpt2`.");
  }
  const place = (each) => (each.tokenizer === answer.default ? -1 : Number(each.name === "demo"));
  return answer.tokenizers
    .filter((each) => each.has_ids)
    .map((each) => ({ ...each, ref: each.latest ? each.name : each.tokenizer }))
    .sort((a, b) => place(a) - place(b));
}

function showView(views) {
  const asked = location.hash.slice(1);
  const current = Object.hasOwn(views, asked) ? asked : "compare";
  for (const name of Object.keys(views)) {
    byId(`${name}-view`).hidden = name !== current;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  hideTooltip();
  views[current].show();
}

async function start() {
  let tokenizers;
  try {
    tokenizers = await loadTokenizers();
  } catch (error) {
    return fill(byId("start-problem"), prose(error.message), " ", h("button", { onclick: start }, "Try again"));
  }
  fill(byId("start-problem"));
  for (const select of document.querySelectorAll("select")) {
    fill(
      select,
      tokenizers.map(({ ref, algorithm }) => h("option", { value: ref }, `${ref} · ${algorithm}`)),
    );
  }

  const explain = startExplain();
  const compare = startCompare(tokenizers, (ref, text) => {
    explain.choose(ref, text);
    location.hash = "explain";
  });
  const views = { compare, explain, vocabulary: startVocabulary() };
  addEventListener("hashchange", () => showView(views));
  showView(views);
}

startTheme();
start();
