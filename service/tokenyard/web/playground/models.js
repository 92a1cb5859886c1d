// Naming a model.

import { InputError, call } from "../shared/api.js";
import { byId, fill, h } from "../shared/dom.js";
import { Query } from "../shared/query.js";
import { state, update } from "./state.js";

// A failure is not shown, because a name can still be typed.
const suggestions = new Query({
  load: (_, signal) => call({ path: "/models" }, signal),
  draw: ({ models }) =>
    fill(
      byId("models"),
      models.map(({ name }) => h("option", { value: name })),
    ),
});

export function suggestsModels(input) {
  input.setAttribute("list", "models");
  input.addEventListener("focus", () => byId("models").firstChild || suggestions.askAfresh());
  return input;
}

/** The form that adds to the chosen models, with another `button` beside its own. */
export function modelAdder(id, button) {
  const attributes = { id, class: "grow", "aria-label": "Model to add", placeholder: "Add a model" };
  const input = suggestsModels(h("input", { ...attributes, autocomplete: "off", required: true }));
  const problem = h("div", { class: "problem", role: "alert" });
  const adding = new Query({
    problem,
    async load(model, signal) {
      try {
        await call({ path: "/count", body: { text: "", model } }, signal);
      } catch (error) {
        throw error.code === "unknown_model" ? new InputError(error.message) : error;
      }
      return model;
    },
    draw(model) {
      if (input.value.trim() === model) input.value = "";
      update({ models: [...new Set([...state.models, model])] });
    },
  });

  function onsubmit(event) {
    event.preventDefault();
    adding.askAfresh(input.value.trim());
  }

  input.addEventListener("input", () => fill(problem));
  return [h("form", { class: "row add-model", onsubmit }, input, h("button", {}, "Add"), button), problem];
}
