// The Vocabulary view: browse and search one tokenizer's tokens.

import { call, refresher, tokenizerPath } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { byId, fact, fill, h, number, plural } from "../shared/dom.js";
import { chip, drawBytes, drawText, fromBase64, hexBytes, tint } from "./glyphs.js";

const PAGE = 50;
const MOST_SPECIAL_TOKENS = 8;

export function startVocabulary() {
  const [select, query, wantedId] = ["vocabulary-tokenizer", "query", "wanted-id"].map(byId);
  let [offset, total, described] = [0, 0, null];
  const request = () => ({
    path: `${tokenizerPath(select.value)}/vocab`,
    query: { q: query.value, offset, limit: PAGE },
  });

  /** A gap in the ids puts a token before the position that its id suggests, so this steps back until it is there. */
  async function positionOf(id) {
    const pageAt = (position) => call({ ...request(), query: { offset: position, limit: 1 } });
    let position = Math.min(id, (await pageAt(0)).total - 1);
    const overshoot = (await pageAt(position)).tokens[0].id - id;
    if (overshoot > 0) position = Math.max(0, position - overshoot);
    return position;
  }

  const refresh = refresher(byId("vocabulary-problem"), async () => {
    const ref = select.value;
    if (described !== ref) describe(await call({ path: tokenizerPath(ref) }));
    described = ref;
    const id = wantedId.validity.valid ? wantedId.valueAsNumber : NaN;
    if (id >= 0) offset = await positionOf(id);
    const page = await call(request());
    total = page.total;
    drawPage(page, id);
  });

  function turnTo(position) {
    if (position > 0 && position >= total) return;
    offset = Math.max(0, position);
    wantedId.value = "";
    refresh();
  }

  select.addEventListener("change", () => turnTo(0));
  query.addEventListener("input", () => turnTo(0));
  wantedId.addEventListener("input", () => {
    [query.value, offset] = ["", 0];
    refresh();
  });
  byId("previous-page").addEventListener("click", () => turnTo(offset - PAGE));
  byId("next-page").addEventListener("click", () => turnTo(offset + PAGE));
  copiesCurl(byId("vocabulary-curl"), request);
  return { show: refresh };
}

function describe({ tokenizer, algorithm, vocab_size, source, special_tokens }) {
  const special = Object.keys(special_tokens);
  const more = special.length - MOST_SPECIAL_TOKENS;
  const chips = special.slice(0, MOST_SPECIAL_TOKENS).map((token) => chip(drawText(token)));
  fill(
    byId("about"),
    fact("Tokenizer", `${tokenizer} · ${algorithm} · ${plural(vocab_size, "id")}`),
    fact("Source", source),
    special.length > 0 && fact("Special", h("div", { class: "chips" }, chips, more > 0 && `and ${number(more)} more`)),
  );
}

function drawPage({ tokens, offset, total }, wantedId) {
  const end = offset + tokens.length;
  const range = total ? `${number(offset + 1)} to ${number(end)} of ${plural(total, "token")}` : "No token holds that.";
  const isMissing = wantedId >= 0 && !tokens.some(({ id }) => id === wantedId);
  byId("matches").textContent = isMissing ? `No token has id ${wantedId}. These are near it.` : range;
  byId("previous-page").ariaDisabled = offset === 0;
  byId("next-page").ariaDisabled = end >= total;
  fill(
    byId("entries"),
    tokens.map((entry) => drawEntry(entry, wantedId)),
  );
}

function drawEntry({ id, token, bytes, special }, wantedId) {
  const content = fromBase64(bytes);
  return h(
    "tr",
    { "aria-current": id === wantedId && "true" },
    h("td", { class: "number code" }, id),
    h("td", {}, chip(drawBytes(content), tint(id)), special && [" ", h("span", { class: "badge" }, "special")]),
    h("td", { class: "code" }, h("bdi", {}, drawText(token))),
    h("td", { class: "code muted" }, hexBytes(content)),
  );
}
