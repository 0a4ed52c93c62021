// A time budget.
import { invalid } from "../lib/api.js";
import { readNumber } from "../lib/numbers.js";
import { html } from "../lib/ui.js";
import { Field } from "./forms.js";

const LIMITS = { min: 1, max: 30 * 86_400 };

export const SecondsField = (props) =>
  html`<${Field} label="Time budget in seconds" name="seconds" inputmode="decimal" autocomplete="off" ...${props} />`;

/** `{seconds}`, or `{}` for a blank. */
export function readSeconds(typed) {
  const { value, error } = readNumber(typed, LIMITS);
  if (error) throw invalid("budget.seconds", error);
  return value ? { seconds: value } : {};
}
