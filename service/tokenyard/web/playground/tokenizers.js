// What the views need to know of a tokenizer.

import { InputError, call, tokenizerPath } from "../shared/api.js";

const described = new Map();

export async function detailsOf(ref, signal) {
  if (!described.has(ref)) described.set(ref, await call({ path: tokenizerPath(ref) }, signal));
  return described.get(ref);
}

/** The details of a tokenizer whose tokens are to be shown. `ref` is empty if the server has no such tokenizer. */
export async function detailsWithIds(ref, signal) {
  const details = ref && (await detailsOf(ref, signal));
  if (details.has_ids) return details;
  throw new InputError(
    ref
      ? `${ref} can only count, so it has no tokens to show. Choose another tokenizer.`
      : "The loaded tokenizers only count, so there are no tokens to show. Run `tokenyard pull gpt2`.",
  );
}
