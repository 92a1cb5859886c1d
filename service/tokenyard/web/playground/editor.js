// A text that outlives the page, with example buttons that can be undone.

import { fill, h } from "../shared/dom.js";
import { bind } from "./controls.js";
import { state, unsaved, update } from "./state.js";

const MOST_REPLACED = 10;

/**
 * The `panel` holds a textarea for the state's `field`. `replacedField` keeps what the `examples` replaced, and
 * `welcome` is the text that the page starts with. Returns the function that draws the panel.
 */
export function startEditor(panel, { field, replacedField, examples, welcome }) {
  const area = bind(panel.querySelector("textarea"), field);
  const isUsersOwn = (text) => text.trim() !== "" && text !== welcome && !Object.values(examples).includes(text);
  const ownText = () => [state[field]].filter(isUsersOwn);

  function showExample(text) {
    update({ [field]: text, [replacedField]: [...ownText(), ...state[replacedField]].slice(0, MOST_REPLACED) });
  }

  /** What has been written since goes to the end of the line, so that undoing loses nothing either. */
  function undo() {
    const [last, ...older] = state[replacedField];
    update({ [field]: last, [replacedField]: [...older, ...ownText()] });
    area.focus();
  }

  panel.addEventListener("keydown", (event) => {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
    const showsExample = Object.values(examples).includes(state[field]);
    if (!isUndo || !showsExample || !state[replacedField].length || event.target.matches("input")) return;
    event.preventDefault();
    undo();
  });

  const exampleButton = ([name, text], index) =>
    h("button", { id: `${field}-example-${index}`, class: "pill", onclick: () => showExample(text) }, name);
  const undoButton = h("button", { class: "pill undo", onclick: undo }, "Bring back my text");
  const warning = h("p", { class: "warning" }, "The browser will not store this text, so a reload would lose it.");
  fill(panel.querySelector(".examples"), Object.entries(examples).map(exampleButton), undoButton);
  area.after(warning);

  return () => {
    undoButton.hidden = !state[replacedField].length;
    warning.hidden = !unsaved.has(field);
  };
}
