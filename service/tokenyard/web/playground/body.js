// The little that the page reads of a provider's request. All counting is the server's.

import { InputError } from "../shared/api.js";

const ASSUMED_GEMINI = "gemini-2.5-flash";
const PREVIEW_CHARACTERS = 160;
// The fields of each API that hold what a message says, or else name what it does.
const WORDS = ["text", "content", "parts", "output", "thinking", "name", "tool_calls"];
const CALLS = ["function", "functionCall", "function_call", "functionResponse", "function_response"];

/** The body, with Gemini's wrapper for `countTokens` taken off. */
export function readBody(text) {
  let body;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw new InputError(`This is not valid JSON: ${error.message.replace("JSON.parse: ", "").replaceAll("`", "'")}`);
  }
  if (typeof body !== "object" || !body || Array.isArray(body)) {
    throw new InputError("A request's body is a JSON object, such as the examples.");
  }
  return body.generateContentRequest ?? body;
}

/** The model to count for, and a remark if that is not simply the body's own. `named` is the user's choice. */
export function modelFor(body, named) {
  const own = typeof body.model === "string" ? body.model : "";
  if (named) return { model: named, remark: own && own !== named && `The body itself names ${own}.` };
  if (own) return { model: own };
  if (!body.contents) throw new InputError("This body names no model. Give one in the Model field.");
  return {
    model: ASSUMED_GEMINI,
    remark: "Gemini's bodies name no model, so this one is assumed. Give yours in the Model field.",
  };
}

/** The body goes as it was written. Parsing it would reorder some keys and round some numbers, and change the count. */
export const withFields = (text, fields) => `${JSON.stringify(fields).slice(0, -1)},"request":${text}}`;

/** The role and the first words of the message at this position. */
export function describeMessage(body, index) {
  const given = body.messages ?? body.contents ?? body.input;
  const message = Array.isArray(given) ? given[index] : given;
  const role = message?.role ?? message?.type ?? (body.input ? "input" : "user");
  return { role: String(role), preview: previewOf(message) };
}

export const describeSystem = (body) =>
  previewOf(
    body.system ??
      body.instructions ??
      body.systemInstruction ??
      body.system_instruction ??
      [body.messages ?? body.input].flat().find((message) => ["system", "developer"].includes(message?.role)),
  );

const previewOf = (value) => wordsIn(value).join(" ").slice(0, PREVIEW_CHARACTERS).toWellFormed();

function wordsIn(value) {
  if (typeof value === "string") return value ? [value.slice(0, PREVIEW_CHARACTERS)] : [];
  if (Array.isArray(value)) return value.flatMap(wordsIn);
  if (typeof value !== "object" || !value) return [];
  const words = [...WORDS, ...CALLS].flatMap((name) => wordsIn(value[name]));
  return words.length || value.role ? words : [`(${value.type ?? Object.keys(value)[0]})`];
}
