// A request as a command for a POSIX shell.

import { bodyOf, urlOf } from "./api.js";
import { dialog, h } from "./dom.js";
import { apiKey } from "./key.js";

const LONGEST_ARGUMENT = 2000;
const COPIED_MILLISECONDS = 1500;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlFor(request) {
  const body = bodyOf(request);
  const parts = [`curl ${quoted(urlOf(request))}`];
  // A variable, because commands get pasted into chats and tickets.
  if (apiKey()) parts.push('-H "Authorization: Bearer $TOKENYARD_KEY"');
  if (body !== undefined) {
    // The system limits an argument's length, but not the input's.
    const data = body.length > LONGEST_ARGUMENT ? `--data-binary @- <<'JSON'\n${body}\nJSON` : `-d ${quoted(body)}`;
    parts.push("-H 'Content-Type: application/json'", data);
  }
  return parts.join(" \\\n  ");
}

export function copiesCurl(button, currentRequest) {
  const label = button.textContent;
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    const command = curlFor(currentRequest());
    try {
      await navigator.clipboard.writeText(command);
    } catch {
      return showToCopy(command); // Over plain HTTP, browsers give a clipboard only to localhost.
    }
    button.style.minWidth = `${button.offsetWidth}px`;
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), COPIED_MILLISECONDS);
  });
  return button;
}

function showToCopy(command) {
  const area = h("textarea", { class: "code", readonly: true, rows: 8, "aria-label": "Command" }, command);
  dialog("Copy this command", area, h("div", { class: "row" }, h("button", {}, "Close")));
  area.select();
}
