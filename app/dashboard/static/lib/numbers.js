// Numbers as people type them. An <input type="number"> would drop a comma, and give "" for "1e".
const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export const isPlainNumber = (typed) => PLAIN.test(typed.trim()) && Number.isFinite(Number(typed));

/** `{value}`, or `{error}` in words. Blank is neither. */
export function readNumber(typed = "", { min = -Infinity, max = Infinity, whole = false } = {}) {
  if (!typed.trim()) return {};
  const value = Number(typed);
  if (!isPlainNumber(typed) || (whole && !Number.isInteger(value)))
    return {
      error: whole ? "Type a whole number, without separators." : "Type a number, such as 30 or 0.5.",
    };
  if (value < min) return { error: `The least is ${min.toLocaleString("en")}.` };
  if (value > max) return { error: `The most is ${max.toLocaleString("en")}.` };
  return { value };
}
