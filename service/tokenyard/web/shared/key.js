// The API key: asked for when the server wants one, and kept until the tab closes.

import { dialog, h } from "./dom.js";
import { thisTab } from "./storage.js";

let key = thisTab.get("key");
let question = null;

export const apiKey = () => key;

/** Resolves to whether a key was given. Requests that are refused together share one question. */
export function askForKey() {
  question ??= ask().finally(() => (question = null));
  return question;
}

async function ask() {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    title: "ASCII, with no spaces",
    autocomplete: "off",
    "aria-label": "Key",
  });
  const answer = await dialog(
    "API key",
    key
      ? h("p", { class: "problem" }, "The server refused that key. Try another.")
      : h("p", { class: "muted" }, "This server needs a key. The page keeps it until you close this tab."),
    input,
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary", value: "use" }, "Use this key"),
      h("button", { formnovalidate: true }, "Cancel"),
    ),
  );
  key = answer === "use" ? input.value.trim() : null;
  thisTab.set("key", key);
  return key !== null;
}
