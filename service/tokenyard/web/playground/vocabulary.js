// The Vocabulary view: browse and search one tokenizer's tokens.

import { InputError, call, tokenizerPath } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { byId, fact, fill, h, number, plural } from "../shared/dom.js";
import { Query } from "../shared/query.js";
import { bind } from "./controls.js";
import { chip, drawBytes, drawText, fromBase64, hexBytes, tint } from "./glyphs.js";
import { state, update } from "./state.js";
import { detailsWithIds } from "./tokenizers.js";

const PAGE = 50;
const MOST_SPECIAL_TOKENS = 8;

export function startVocabulary() {
  let shown = null;

  function draw(answer) {
    shown = answer;
    byId("page").hidden = !answer;
    fill(byId("about"), answer && describe(answer.details));
    if (answer) drawPage(answer.page, answer.wantedId);
  }

  function turn(pages) {
    const offset = shown.page.offset + pages * PAGE;
    if (offset < shown.page.total) update({ offset: String(Math.max(0, offset)), id: "" });
  }

  const listing = new Query({
    problem: byId("vocabulary-problem"),
    figures: byId("listing"),
    load,
    draw,
    clear: () => draw(null),
  });

  bind(byId("vocabulary-tokenizer"), "tokenizer", { offset: "0", token: "", step: "0" });
  bind(byId("query"), "search", { offset: "0", id: "" });
  bind(byId("wanted-id"), "id", { offset: "0", search: "" });
  byId("previous-page").addEventListener("click", () => turn(-1));
  byId("next-page").addEventListener("click", () => turn(1));
  copiesCurl(byId("vocabulary-curl"), () => shown?.request);
  return () => listing.ask({ ref: state.tokenizer, search: state.search, id: state.id, offset: state.offset });
}

async function load({ ref, search, id, offset }, signal) {
  if (!/^\d*$/.test(id)) throw new InputError("An id is a whole number, from 0 up.");
  const details = await detailsWithIds(ref, signal);
  const path = `${tokenizerPath(ref)}/vocab`;
  const wantedId = id === "" ? null : Number(id);

  async function pageAt(position) {
    const request = { path, query: { q: search, order: search && "closest", offset: position, limit: PAGE } };
    return { request, page: await call(request, signal) };
  }

  const position = wantedId === null ? Math.max(0, parseInt(offset) || 0) : await positionOf(wantedId, path, signal);
  const found = await pageAt(position);
  const isPastTheEnd = position > 0 && !found.page.tokens.length; // As a link from another server can be.
  return { details, wantedId, ...(isPastTheEnd ? await pageAt(0) : found) };
}

/** A gap in the ids puts a token before the position that its id suggests, so this steps back until it is there. */
async function positionOf(id, path, signal) {
  const pageAt = (offset) => call({ path, query: { offset, limit: 1 } }, signal);
  const position = Math.min(id, (await pageAt(0)).total - 1);
  const overshoot = (await pageAt(position)).tokens[0].id - id;
  return Math.max(0, position - Math.max(0, overshoot));
}

function describe({ tokenizer, algorithm, vocab_size, source, special_tokens }) {
  const special = Object.keys(special_tokens);
  const more = special.length - MOST_SPECIAL_TOKENS;
  const chips = special.slice(0, MOST_SPECIAL_TOKENS).map((token) => chip(drawText(token)));
  return [
    fact("Tokenizer", `${tokenizer} · ${algorithm} · ${plural(vocab_size, "id")}`),
    fact("Source", source),
    special.length > 0 && fact("Special", h("div", { class: "chips" }, chips, more > 0 && `and ${number(more)} more`)),
  ];
}

function drawPage({ tokens, offset, total }, wantedId) {
  const end = offset + tokens.length;
  const range = total ? `${number(offset + 1)} to ${number(end)} of ${plural(total, "token")}` : "No token holds that.";
  const isMissing = wantedId !== null && !tokens.some(({ id }) => id === wantedId);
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
