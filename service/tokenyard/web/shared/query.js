// The one way in which a part of a page gets its figures from the server.

import { InputError } from "./api.js";
import { fill, h, prose } from "./dom.js";

// A newer question gives the one in flight this long to finish, so that fast typing does not flood the server.
const GRACE_MILLISECONDS = 250;
// Reading a long text's answer would hold up the next keystroke, so its question waits for a pause in the typing.
const LONG_QUESTION_CHARACTERS = 10_000;
const PAUSE_MILLISECONDS = 250;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Shows the answer to the newest question and no other. Until it comes, the old figures are marked as stale. */
export class Query {
  #options;
  #newest = null;
  #inFlight = null;

  /**
   * `load(question, signal)` fetches an answer, and `draw(answer)` shows it in the element `figures`.
   * A failure is shown in the element `problem`, and `clear()` can then take the old figures away.
   */
  constructor(options) {
    this.#options = options;
    options.figures?.classList.add("figures");
  }

  /** `question` is plain data with all that the answer depends on. If it has not changed, its answer is drawn again. */
  ask(question) {
    const newest = this.#newest;
    if (newest?.key !== JSON.stringify(question)) return this.askAfresh(question);
    if ("answer" in newest) this.#options.draw(newest.answer);
    return newest.done;
  }

  /** Resolves once the answer or the failure is shown, or a newer question has taken over. */
  askAfresh(question = null) {
    const asked = { question, key: JSON.stringify(question) };
    this.#newest = asked;
    this.#mark("waiting");
    return (asked.done = this.#answer(asked));
  }

  async #answer(asked) {
    const { load, draw, problem } = this.#options;
    if (asked.key.length > LONG_QUESTION_CHARACTERS) await sleep(PAUSE_MILLISECONDS);
    await this.#inFlight?.over;
    if (asked !== this.#newest) return;

    this.#inFlight?.controller.abort();
    const controller = new AbortController();
    const loading = Promise.resolve().then(() => load(asked.question, controller.signal));
    const settled = Promise.allSettled([loading]);
    this.#inFlight = { controller, over: Promise.race([settled, sleep(GRACE_MILLISECONDS)]) };

    const [{ status, value, reason }] = await settled;
    if (asked !== this.#newest) return;
    if (status === "rejected") return this.#fail(asked.question, reason);
    asked.answer = value;
    this.#mark(null);
    if (problem) fill(problem);
    draw(value);
  }

  #fail(question, error) {
    const { clear, problem } = this.#options;
    this.#mark(clear ? null : "failed");
    clear?.();
    if (!problem) return;
    const onclick = () => {
      fill(problem);
      this.askAfresh(question);
    };
    const retry = h("button", { type: "button", onclick }, "Try again");
    fill(problem, h("span", {}, prose(error.message)), !(error instanceof InputError) && retry);
  }

  #mark(staleness) {
    const { figures } = this.#options;
    if (!figures) return;
    figures.ariaBusy = staleness === "waiting";
    if (staleness) figures.dataset.stale = staleness;
    else delete figures.dataset.stale;
  }
}
