// Code that loads a delivered model, written from its description. Users' names appear only as quoted literals.
import { withQuery } from "./router.js";

// JSON leaves these control characters as they are, and a terminal would act on them.
const literal = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
const shellWord = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

const IN_PARTS = `def in_parts(values):
    """Each value as its nearest float32, and the rest."""
    values = np.array(values, "float64")
    rounded = values.astype("float32").astype("float64")
    return np.stack([rounded, values - rounded], axis=-1)


`;

const TOKENS = `tokens = description["tokens"]
tokenizer = tokenizers.Tokenizer.from_str(tokens["tokenizer"])
tokenizer.truncation = tokenizers.Truncation(max_length=tokens["most"])
tokenizer.padding = tokenizers.Padding(pad_id=0)
tokenizer = tokenizer.compile()
for name, source in tokens["inputs"].items():
    found = tokenizer.encode_batch(inputs[source].tolist())
    inputs[name] = np.array([np.where(each.attention_mask, each.ids, -1) for each in found], "int32")
`;

const NGRAMS = `for each in description.get("ngrams", []):
    places = {term: at for at, term in enumerate(each["vocabulary"], 1)}
    inputs[each["name"]] = np.zeros((len(inputs[each["input"]]), len(places) + 1), "float32")
    for row, text in zip(inputs[each["name"]], inputs[each["input"]]):
        lower = text.encode().lower()
        words = [word.decode() for word in lower.translate(None, string.punctuation.encode()).split()]
        parts = words if each["split"] == "whitespace" else lower.decode()
        terms = (" ".join(parts[at : at + n]) for n in each["ngrams"] for at in range(len(parts) - n + 1))
        row[[places.get(term, 0) for term in terms]] = 1
inputs = {each.name: inputs[each.name] for each in model.get_inputs()}
`;

/** What a format needs done to free text. `source` is code for the JSON of the description that it carries. */
function forText({ profile, tokens }, source, { ngrams = false, imports = [] } = {}) {
  const cut = ngrams && profile?.columns.some(({ type, messy }) => type === "text" || messy);
  if (!tokens && !cut) return "";
  const modules = ["json", ...imports, ...(cut ? ["string"] : []), ...(tokens ? ["tokenizers"] : [])];
  return `\nimport ${modules.join(", ")}\n\ndescription = json.loads(${source})\n${tokens ? TOKENS : ""}${cut ? NGRAMS : ""}\n`;
}

const isInParts = ({ column, dtype, shape }) => column != null && dtype === "float64" && shape[0] === 2;

/** One row. A graph has one node, with an edge to itself. */
function array(input) {
  const { dtype, shape, vocabulary } = input;
  if (dtype === "string") return `np.array([${literal(vocabulary?.[0] ?? "")}], object)`;
  const number = vocabulary?.[0] ?? 0;
  if (!shape.length) return `np.array([${literal(number)}], "${dtype}")`;
  if (isInParts(input)) return `in_parts([${literal(number)}])`;
  const isEdgeList = shape.at(-1) === null;
  const sides = [...(isEdgeList ? [] : [1]), ...shape.map((side) => side ?? 1)];
  return `np.zeros([${sides.join(", ")}], "${dtype}")`;
}

function inputs({ inputs }) {
  const unit = ({ type, values }) => (type === "date" || type === "time" ? `  # ${values}` : "");
  const lines = inputs.map((input) => `    ${literal(input.name)}: ${array(input)},${unit(input)}`);
  return `${inputs.some(isInParts) ? `\n\n${IN_PARTS}` : ""}inputs = {  # Put your own values here.\n${lines.join("\n")}\n}`;
}

function argument({ inputs }) {
  if (inputs.length === 1 && inputs[0].column == null) return `tf.constant(inputs[${literal(inputs[0].name)}])`;
  return "{name: tf.constant(x) for name, x in inputs.items()}";
}

function explained({ output, targets, decision_weights: weights }) {
  if (targets) return `# Gives the ${output}.\n# The description's "targets" has the columns and decision weights of each.`;
  if (new Set(weights).size < 2) return `# Gives the ${output}.`;
  return `# Gives the ${output}.
# The predicted label is the argmax of the labels' probabilities
# times the decision weights, ${literal(weights).replaceAll(",", ", ")}.`;
}

/** `modelId` is given for a model that is not the job's current one. */
export function snippets(jobId, description, modelId) {
  const meaning = explained(description);
  const custom = description.custom_layers.length
    ? `# Pass the classes of these layers as custom_objects: ${description.custom_layers.map(literal).join(", ")}.\n`
    : "";
  const row =
    description.inputs.every(({ column }) => column != null) &&
    Object.fromEntries(description.inputs.map((input) => [input.column, input.vocabulary?.[0] ?? null]));
  return {
    Keras: `import keras
import numpy as np
import tensorflow as tf

${custom}model = keras.saving.load_model("${jobId}.keras")
${inputs(description)}
${forText(description, `zipfile.ZipFile("${jobId}.keras").read("neatwork.json")`, { imports: ["zipfile"] })}${meaning}
print(model(${argument(description)}))`,
    SavedModel: `import shutil

import numpy as np
import tensorflow as tf

shutil.unpack_archive("${jobId}.savedmodel.zip", "model")
model = tf.saved_model.load("model")
${inputs(description)}
${forText(description, 'open("model/assets.extra/neatwork.json").read()')}${meaning}
print(model.serve(${argument(description)}))`,
    ONNX: `import numpy as np
import onnxruntime

model = onnxruntime.InferenceSession("${jobId}.onnx")
${inputs(description)}
${forText(description, 'model.get_modelmeta().custom_metadata_map["neatwork"]', { ngrams: true })}${meaning}
print(model.run(None, inputs)[0])`,
    HTTP: `curl ${shellWord(new URL(withQuery(`v1/jobs/${jobId}/predict`, { model: modelId }), location.href).href)} \\
  -H "Authorization: Bearer $NEATWORK_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${row ? shellWord(literal({ inputs: [row] })) : "@inputs.json"}`,
  };
}
