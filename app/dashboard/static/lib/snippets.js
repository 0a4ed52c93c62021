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
${meaning}
print(model(${argument(description)}))`,
    SavedModel: `import shutil

import numpy as np
import tensorflow as tf

shutil.unpack_archive("${jobId}.savedmodel.zip", "model")
model = tf.saved_model.load("model")
${inputs(description)}
${meaning}
print(model.serve(${argument(description)}))`,
    ONNX: `import numpy as np
import onnxruntime

model = onnxruntime.InferenceSession("${jobId}.onnx")
${inputs(description)}
${meaning}
print(model.run(None, inputs)[0])`,
    HTTP: `curl ${shellWord(new URL(withQuery(`v1/jobs/${jobId}/predict`, { model: modelId }), location.href).href)} \\
  -H "Authorization: Bearer $NEATWORK_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${row ? shellWord(literal({ inputs: [row] })) : "@inputs.json"}`,
  };
}
