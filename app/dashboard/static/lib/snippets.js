// Code that loads a delivered model, written from its description. Users' names appear only as quoted literals.

// JSON leaves these control characters as they are, and a terminal would act on them.
const literal = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
const shellWord = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** One row. A graph has one node, with an edge to itself. */
function array({ dtype, shape, vocabulary }) {
  if (dtype === "string") return `np.array([${literal(vocabulary?.[0] ?? "")}], object)`;
  if (!shape.length) return `np.array([0], "${dtype}")`;
  const isEdgeList = shape.at(-1) === null;
  const sides = [...(isEdgeList ? [] : [1]), ...shape.map((side) => side ?? 1)];
  return `np.zeros([${sides.join(", ")}], "${dtype}")`;
}

function inputs({ inputs }) {
  const lines = inputs.map((input) => `    ${literal(input.name)}: ${array(input)},`);
  return `inputs = {  # Put your own values here.\n${lines.join("\n")}\n}`;
}

function argument({ kind, inputs }) {
  if (kind !== "table" && inputs.length === 1) return `tf.constant(inputs[${literal(inputs[0].name)}])`;
  return "{name: tf.constant(x) for name, x in inputs.items()}";
}

export function snippets(jobId, description) {
  const meaning = `# Gives the ${description.output}.`;
  const custom = description.custom_layers.length
    ? `# Pass the classes of these layers as custom_objects: ${description.custom_layers.map(literal).join(", ")}.\n`
    : "";
  const row =
    description.kind === "table" &&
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
    HTTP: `curl ${shellWord(new URL(`v1/jobs/${jobId}/predict`, location.href).href)} \\
  -H "Authorization: Bearer $NEATWORK_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${row ? shellWord(literal({ inputs: [row] })) : "@inputs.json"}`,
  };
}
