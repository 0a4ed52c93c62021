import { OPTION_LABELS } from "../lib/datasets.js";
import { html } from "../lib/ui.js";

// Keras colours its errors for a terminal.
const COLOUR_CODES = /\u001b\[[\d;]*m/g;
const IN_BACKTICKS = /`([a-z][\w .=-]*)`/;

const named = (name) =>
  OPTION_LABELS.has(name) ? html`<em>${OPTION_LABELS.get(name)}</em>` : html`<code>${name}</code>`;

/** A message of the service, with the page's names for the fields that it mentions. */
export const prose = (message) =>
  message
    ?.replace(COLOUR_CODES, "")
    .split(IN_BACKTICKS)
    .map((part, at) => (at % 2 ? named(part) : part));
