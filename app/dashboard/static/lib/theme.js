// Light or dark: the system's choice, until the user makes one.
import { shared } from "./ui.js";

const STORED_THEME = "neatwork.theme";
const SERIES_COLOURS = 8;
const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const chosen = localStorage.getItem(STORED_THEME) ?? (system.matches ? "dark" : "light");
  return (document.documentElement.dataset.theme = chosen);
}

export const theme = shared(apply());
system.addEventListener("change", () => theme.set(apply()));

export function switchTheme() {
  localStorage.setItem(STORED_THEME, theme.value === "dark" ? "light" : "dark");
  theme.set(apply());
}

/** A colour of style/theme.css, for a canvas. */
export function colour(name, opacity = 1) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const alpha = Math.round(opacity * 255).toString(16);
  return hex + alpha.padStart(2, "0");
}

export const seriesColour = (index) => `series-${index % SERIES_COLOURS}`;
