// The form that sends a route's request from the API reference.

import { call, refresher, send } from "../shared/api.js";
import { copiesCurl } from "../shared/curl.js";
import { fill, h, plural } from "../shared/dom.js";

const MOST_CHARACTERS = 20_000;

export function trial({ path, parameters = [], requestBody }) {
  const inputs = parameters.map(({ name, required }) =>
    h("input", { name, placeholder: required && "the default tokenizer", autocomplete: "off" }),
  );
  const example = requestBody && JSON.stringify(requestBody.content["application/json"].example ?? {}, null, 2);
  const editor =
    example &&
    h(
      "textarea",
      { class: "code", rows: example.split("\n").length + 1, spellcheck: "false", "aria-label": "Body" },
      example,
    );
  const [problem, result] = [h("div", { class: "problem", role: "alert" }), h("div", { role: "status" })];
  const inPath = inputs.filter((_, index) => parameters[index].in === "path");

  function request() {
    const valueOf = (whole, name) => encodeURIComponent(inputs.find((input) => input.name === name).value) || whole;
    const query = inputs.filter((input) => !inPath.includes(input)).map(({ name, value }) => [name, value]);
    return { path: path.replace(/{(\w+)}/g, valueOf), query: Object.fromEntries(query), body: editor?.value };
  }

  const run = refresher(problem, async () => {
    // Every path parameter names a tokenizer.
    for (const input of inPath.filter(({ value }) => !value)) {
      const loaded = await call({ path: "/tokenizers" });
      input.value = loaded.default ?? loaded.tokenizers[0].tokenizer;
    }
    const response = await send(request());
    const text = readable(await response.text());
    const cut = text.length - MOST_CHARACTERS;
    fill(
      result,
      h("span", { class: `badge ${response.ok ? "good" : "bad"}` }, `${response.status} ${response.statusText}`),
      h("pre", { tabindex: 0 }, text.slice(0, MOST_CHARACTERS), cut > 0 && `\n… and ${plural(cut, "more character")}`),
    );
  });

  function onsubmit(event) {
    event.preventDefault();
    run();
  }

  const copy = copiesCurl(h("button", { type: "button" }, "Copy as curl"), request);
  return h(
    "form",
    { class: "trial", onsubmit },
    h("h4", {}, "Try it"),
    inputs.map((input) => h("label", {}, h("span", { class: "code" }, input.name), input)),
    editor,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Send"), copy),
    problem,
    result,
  );
}

/** JSON indented, with each list of numbers on one line. Anything else as it came. */
function readable(text) {
  try {
    const indented = JSON.stringify(JSON.parse(text), null, 2);
    return indented.replace(/\[\n[\d\s,]+\]/g, (list) => list.replace(/\s+/g, "").replaceAll(",", ", "));
  } catch {
    return text;
  }
}
