// Light or dark: the system's choice, until the user makes another.

import { byId, h } from "./dom.js";
import { preferences } from "./storage.js";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function startTheme() {
  const { style } = document.documentElement;

  function toggle() {
    const theme = (style.colorScheme || systemTheme()) === "dark" ? "light" : "dark";
    style.colorScheme = theme === systemTheme() ? "" : theme;
    preferences.set("theme", style.colorScheme);
  }

  const label = "Switch between light and dark";
  byId("tools").append(h("button", { class: "quiet theme", title: label, "aria-label": label, onclick: toggle }));
}
