// Steps through a lesson, by buttons, by a slider or from the list of its steps.

import { byId, fill, h } from "../shared/dom.js";

/** Returns the function that takes a lesson, or nothing to hide the stepper. */
export function startStepper() {
  const slider = byId("step");
  let steps = [];

  function goTo(wanted) {
    const index = Math.max(0, Math.min(wanted, steps.length - 1));
    slider.value = index;
    fill(byId("figure"), steps[index].figure());
    fill(byId("caption"), steps[index].caption());
    byId("step-count").textContent = `${index + 1} of ${steps.length}`;
    // Not `disabled`, which would drop the keyboard's focus.
    byId("back").ariaDisabled = index === 0;
    byId("forward").ariaDisabled = index === steps.length - 1;
    [...byId("steps").children].forEach((item, place) => (item.ariaCurrent = place === index ? "step" : null));
  }

  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  byId("back").addEventListener("click", () => goTo(slider.valueAsNumber - 1));
  byId("forward").addEventListener("click", () => goTo(slider.valueAsNumber + 1));

  return (lesson) => {
    byId("stepper").hidden = !lesson;
    if (!lesson) return;
    steps = lesson.steps;
    slider.max = steps.length - 1;
    byId("method").textContent = lesson.method;
    byId("rule").textContent = lesson.rule;
    fill(
      byId("steps"),
      steps.map((step, index) => h("li", { onclick: () => goTo(index) }, step.caption())),
    );
    goTo(0);
  };
}
