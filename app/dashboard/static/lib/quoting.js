// Users' names and values, as literals in code that they will paste.

/** JSON, and for text and numbers Python too. Plain JSON would keep control characters that a terminal acts on. */
export const literal = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export function pythonLiteral(value) {
  if (value == null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  return Array.isArray(value) ? `[${value.map(pythonLiteral).join(", ")}]` : literal(value);
}

export const shellWord = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** A command that posts JSON to one of the service's paths. `data` is a word of the shell. */
export const curl = (path, data) => `curl ${shellWord(new URL(path, location.href).href)} \\
  -H "Authorization: Bearer $NEATWORK_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${data}`;
