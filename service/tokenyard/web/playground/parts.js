// Where a request's tokens go.

import { bar, h, number } from "../shared/dom.js";
import { describeMessage, describeSystem } from "./body.js";

const MOST_ROWS = 500;

/** `answer` is from /count, with its `parts` and `tools`. The rows sum to its `count`. */
export function drawParts(answer, body) {
  const rows = rowsOf(answer, body).filter(({ count }) => count !== 0);
  const largest = Math.max(...rows.map(({ count }) => count));
  const drawRow = ({ kind, name, detail, count }) =>
    h(
      "tr",
      { class: kind },
      h("th", { scope: "row", title: detail }, h("bdi", {}, name), " ", h("bdi", { class: "muted" }, detail)),
      h("td", {}, bar(Math.max(count, 0), largest)),
      h("td", { class: "number" }, number(count)),
      h("td", { class: "number muted" }, share(count / answer.count)),
    );
  return [h("h2", {}, "Where the tokens go"), h("div", { tabindex: 0 }, h("table", {}, rows.map(drawRow)))];
}

function rowsOf({ parts, tools = [] }, body) {
  const tool = ({ name, count }) => ({ kind: "tool", name: "Tool", detail: name, count });
  const message = (count, index) => {
    const { role, preview } = describeMessage(body, index);
    return { kind: "message", name: `${index + 1}. ${role}`, detail: preview, count };
  };
  const aroundTools = parts.tools - sum(tools.map(({ count }) => count));
  return [
    { kind: "system", name: "System", detail: describeSystem(body), count: parts.system },
    ...atMost(tools.map(tool), "tools"),
    { kind: "tool", name: "Tool prompt", detail: "added by the provider", count: aroundTools },
    { kind: "system", name: "Schema", detail: "which the answer must follow", count: parts.schema },
    ...atMost(parts.messages.map(message), "messages"),
    { kind: "framing", name: "Framing", detail: "around the messages", count: parts.framing },
  ];
}

function atMost(rows, noun) {
  const rest = rows.slice(MOST_ROWS);
  if (!rest.length) return rows;
  const count = sum(rest.map((row) => row.count));
  return [...rows.slice(0, MOST_ROWS), { kind: rest[0].kind, name: `${number(rest.length)} more ${noun}`, count }];
}

const sum = (counts) => counts.reduce((total, count) => total + count, 0);

const share = (fraction) => (fraction > 0 && fraction < 0.01 ? "<1%" : `${Math.round(100 * fraction)}%`);
