// Numbers and the API's names, in words.
const NONE = "–";
const METRICS = {
  accuracy: "Accuracy",
  balanced_accuracy: "Balanced accuracy",
  macro_f1: "Macro F1",
  roc_auc: "ROC AUC",
  average_precision: "Average precision",
  log_loss: "Log loss",
  skill: "Skill",
  r2: "R²",
  rmse: "RMSE",
  mae: "MAE",
  fitness: "Fitness",
};
const LOWER_IS_BETTER = ["log_loss", "rmse", "mae"];

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? NONE : format(value));
};
const fourPlaces = formatter({ minimumFractionDigits: 4, maximumFractionDigits: 4 });

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
/** Five digits, or all before the point. */
export const brief = formatter({
  maximumSignificantDigits: 5,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
});
export const fixed = formatter({
  minimumFractionDigits: 3,
  maximumFractionDigits: 3,
  signDisplay: "negative",
});
export const signed = formatter({
  maximumSignificantDigits: 2,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  signDisplay: "exceptZero",
});
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const metricName = (metric) => METRICS[metric] ?? metric;
export const fitnessName = (metric) => metricName(metric) + (metric === "fitness" ? "" : " on validation");
export const direction = (metric) => (LOWER_IS_BETTER.includes(metric) ? -1 : 1);
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const cut = (name, most) => (name.length > most ? `${name.slice(0, most - 1)}…` : name);
export const shape = (sides) => sides.map((side) => side ?? "n").join("×") || "1";
export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const instant = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const isOpen = (job) => job.status === "queued" || job.status === "running";
export const isExternal = (job) => job.config.evaluator === "external";

/** The number that a job gave a candidate, a module or a blueprint. */
export const numberOf = (id) => Number(id.match(/\d+$/)[0]);

export function score(value) {
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 10 || (size > 0 && size < 0.01) ? brief(value) : fourPlaces(value);
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  const total = Math.round(seconds);
  if (total < 60) return `${total} s`;
  const [large, small, units] = total < 3600 ? [60, 1, ["min", "s"]] : [3600, 60, ["h", "min"]];
  const rest = Math.floor((total % large) / small);
  return `${Math.floor(total / large)} ${units[0]}${rest ? ` ${rest} ${units[1]}` : ""}`;
}

/** Any JSON value, such as a gene's or a cell's. */
export function text(value) {
  if (value == null) return NONE;
  if (typeof value === "number") return String(Number(value.toPrecision(12)));
  if (value.class_name)
    return value.class_name + (Object.keys(value.config ?? {}).length ? ` ${text(value.config)}` : "");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
