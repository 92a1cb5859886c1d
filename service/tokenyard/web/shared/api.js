// Calling the service. A request is `{path, query, body}`: a POST if it has a body, which is an object or JSON text.

import { fill, prose } from "./dom.js";
import { apiKey, askForKey } from "./key.js";

// Found from this file's own address, so that it holds behind a path prefix.
const ROOT = new URL("../..", import.meta.url);

export function urlOf({ path, query = {} }) {
  const url = new URL(`.${path}`, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ""));
  return url.href;
}

export const bodyOf = ({ body }) => (typeof body === "object" ? JSON.stringify(body) : body);

export const tokenizerPath = (ref) => `/tokenizers/${encodeURIComponent(ref).replace("%40", "@")}`;

/** The response, whatever its status. */
export async function send(request) {
  const [key, body] = [apiKey(), bodyOf(request)];
  const response = await fetch(urlOf(request), {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body,
  }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, then try again.");
  });
  const hasNewKey = response.status === 401 && (apiKey() !== key || (await askForKey()));
  return hasNewKey ? send(request) : response;
}

/** The answer's JSON. A refusal is thrown, with the server's `detail` as its message and its `code`. */
export async function call(request) {
  const response = await send(request);
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${response.status}. Try again.`;
  throw Object.assign(new Error(message), { code: problem.code });
}

/**
 * Makes a function that runs `update` and shows its failure in `problem`. Calls made while it runs become one more
 * run afterwards, so typing never piles up requests, and an old answer never replaces a newer one.
 */
export function refresher(problem, update) {
  let [running, stale] = [false, false];
  return async () => {
    stale = true;
    if (running) return;
    running = true;
    while (stale) {
      stale = false;
      try {
        await update();
        fill(problem);
      } catch (error) {
        fill(problem, prose(error.message));
      }
    }
    running = false;
  };
}
