// Code that loads a delivered model, written from its description. Users' names appear only as quoted literals.
import { curl, literal, pythonLiteral, shellWord } from "../../lib/quoting.js";
import { withQuery } from "../../lib/router.js";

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
  if (inputs.length === 1 && inputs[0].column == null)
    return `tf.constant(inputs[${literal(inputs[0].name)}])`;
  return "{name: tf.constant(x) for name, x in inputs.items()}";
}

function explained({ output, targets, decision_weights: weights }) {
  if (targets)
    return `# Gives the ${output}.\n# The description's "targets" has the columns and decision weights of each.`;
  if (new Set(weights).size < 2) return `# Gives the ${output}.`;
  return `# Gives the ${output}.
# The predicted label is the argmax of the labels' probabilities
# times the decision weights, ${literal(weights).replaceAll(",", ", ")}.`;
}

/** Code that prints what `call` gives, or with a threshold the labels that follow from it. */
function printed(call, { description, threshold }) {
  if (threshold == null) return `${explained(description)}\nprint(${call})`;
  const [first, second] = description.labels.map(pythonLiteral);
  return `threshold = ${threshold}
probabilities = np.asarray(${call})
print(np.where(probabilities[:, 1] > threshold, ${second}, ${first}))`;
}

function rawInputs({ description, widget, example }) {
  if (widget === "picture") return '"image.png"  # Or a folder of images.';
  if (!example || description.kind === "graph") return '"new_data"  # The path of a file like the upload.';
  if (widget !== "columns") return pythonLiteral([example]);
  const cells = Object.entries(example).map(
    ([name, value]) => `    ${literal(name)}: ${pythonLiteral(value)},\n`,
  );
  return `[{  # Or a DataFrame.\n${cells.join("")}}]`;
}

const withNeatwork = (jobId, usage) => `import neatwork

model = neatwork.load("${jobId}.keras")
inputs = ${rawInputs(usage)}
print(model.predict(inputs${usage.threshold == null ? "" : `, threshold=${usage.threshold}`}))`;

/** An input that is too large to write out is piped in. */
function request(jobId, { description, widget, example, threshold, modelId }) {
  const path = withQuery(`v1/jobs/${jobId}/predict`, { model: modelId });
  const body = (input) => literal({ inputs: [input], threshold });
  if (example) return curl(path, shellWord(body(example)));
  if (widget === "picture")
    return `printf ${shellWord(body("%s"))} "$(base64 < image.png | tr -d '\\n')" |\n${curl(path, "@-")}`;
  const shape = description.profile.graphs
    ? "one graph"
    : `one input: nested lists of the shape ${literal(description.profile.shape)}`;
  return `# input.json holds ${shape}.
printf ${shellWord(body("%s").replace('"%s"', "%s"))} "$(cat input.json)" |\n${curl(path, "@-")}`;
}

/** `usage` is {description, widget, example, threshold}, with `modelId` for a model that is not the job's current one. */
export function snippets(jobId, usage) {
  const { description } = usage;
  const custom = description.custom_layers.length
    ? `# Pass the classes of these layers as custom_objects: ${description.custom_layers.map(literal).join(", ")}.\n`
    : "";
  return {
    Python: withNeatwork(jobId, usage),
    Keras: `import keras
import numpy as np
import tensorflow as tf

${custom}model = keras.saving.load_model("${jobId}.keras")
${inputs(description)}
${forText(description, `zipfile.ZipFile("${jobId}.keras").read("neatwork.json")`, { imports: ["zipfile"] })}${printed(`model(${argument(description)})`, usage)}`,
    SavedModel: `import shutil

import numpy as np
import tensorflow as tf

shutil.unpack_archive("${jobId}.savedmodel.zip", "model")
model = tf.saved_model.load("model")
${inputs(description)}
${forText(description, 'open("model/assets.extra/neatwork.json").read()')}${printed(`model.serve(${argument(description)})`, usage)}`,
    ONNX: `import numpy as np
import onnxruntime

model = onnxruntime.InferenceSession("${jobId}.onnx")
${inputs(description)}
${forText(description, 'model.get_modelmeta().custom_metadata_map["neatwork"]', { ngrams: true })}${printed("model.run(None, inputs)[0]", usage)}`,
    HTTP: request(jobId, usage),
  };
}
