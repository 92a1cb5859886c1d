// The cost of the text for the chosen models.

import { call, refresher } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { bar, byId, fill, h, number, prose } from "../shared/dom.js";
import { preferences } from "../shared/storage.js";

const FIRST_CHOICE = ["gpt-4o", "gpt-5", "claude-sonnet-4-5", "gemini-2.5-flash"];

/** Returns the function that refreshes the table. */
export function startCosts(currentText) {
  const input = byId("model");
  let models = preferences.get("models") ?? FIRST_CHOICE;
  const request = () => ({
    path: "/compare",
    body: { text: currentText(), models, output_tokens: wholeNumber(byId("output-tokens")) },
  });

  const refresh = refresher(byId("cost-problem"), async () => {
    let rows = models.map((model) => ({ model })); // If the request fails, its models can still be removed.
    try {
      rows = models.length ? (await call(request())).results : [];
    } finally {
      drawTable(rows, (unwanted) => {
        choose(models.filter((model) => model !== unwanted));
        input.focus();
      });
    }
  });

  function choose(names) {
    models = [...new Set(names)];
    preferences.set("models", models);
    refresh();
  }

  const add = refresher(byId("model-problem"), async () => {
    const model = input.value.trim();
    if (!model) return;
    await call({ path: "/count", body: { text: "", model } }); // Refuses an unknown name, and suggests others.
    input.value = "";
    choose([...models, model]);
  });

  async function suggest() {
    const answer = await call({ path: "/models" }).catch(() => ({ models: [] })); // A name can still be typed.
    fill(
      byId("models"),
      answer.models.map(({ name }) => h("option", { value: name })),
    );
  }

  input.addEventListener("focus", suggest, { once: true });
  input.addEventListener("input", () => fill(byId("model-problem")));
  byId("add-model").addEventListener("submit", (event) => {
    event.preventDefault();
    add();
  });
  for (const id of ["requests", "output-tokens"]) byId(id).addEventListener("input", refresh);
  copiesCurl(byId("cost-curl"), request);
  return refresh;
}

/** While a field is empty or out of range, the nearest number that it allows. */
const wholeNumber = ({ value, min, max }) => Math.min(Math.max(Math.floor(value), min), max);

function drawTable(rows, remove) {
  const highest = Math.max(...rows.map(({ cost }) => Number(cost?.total ?? 0)));
  fill(
    byId("cost-rows"),
    rows.map((row) => drawRow(row, highest, remove)),
  );

  const notes = rows.filter((row) => row.note).map((row) => h("li", {}, prose(row.note)));
  byId("estimates").hidden = !notes.length;
  fill(byId("estimates").querySelector("ul"), notes);
}

function drawRow({ model, count, exact, note, fits, cost, cost_rank }, highest, remove) {
  const about = exact === false ? "≈ " : "";
  const source = cost && `${cost.total} ${cost.currency} a request. Prices: ${cost.prices_from}`;
  const button = { class: "quiet", "aria-label": `Remove ${model}`, onclick: () => remove(model) };
  return h(
    "tr",
    { class: cost_rank === 1 && highest > 0 && "best" },
    h(
      "th",
      { scope: "row" },
      model,
      exact === false && [" ", h("span", { class: "badge warning", title: note }, "estimate")],
      fits === false && [" ", h("span", { class: "badge bad" }, "too long for it")],
    ),
    h("td", { class: "number" }, count === undefined ? "–" : about + number(count)),
    h(
      "td",
      { class: "number", title: source },
      cost ? [about + money(cost), bar(Number(cost.total), highest)] : cost === null ? "no price" : "–",
    ),
    h("td", {}, h("button", button, "×")),
  );
}

/** To the cent, or to three digits if that is finer. */
function money({ total, currency }) {
  const amount = total * wholeNumber(byId("requests"));
  const digits = amount > 0 && amount < 1 ? 2 - Math.floor(Math.log10(amount)) : 2;
  return amount.toLocaleString("en", { style: "currency", currency, maximumFractionDigits: digits });
}
