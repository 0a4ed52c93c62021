// Uploads, and the built-in data sets that stand in for them.
import { get, send, unlessGone } from "./api.js";
import { href } from "./router.js";

export const EXAMPLES = {
  digits: "Digits (example)",
  iris: "Iris (example)",
  diabetes: "Diabetes (example)",
};

export const isUpload = (id) => /^[0-9a-f]{16,}$/.test(id);
export const datasetHref = (id) => href(`/datasets/${id}`);

/** Null for an upload that was deleted. A built-in data set has only an id and a name. */
export const findDataset = async (id, signal) =>
  isUpload(id) ? unlessGone(get(`v1/datasets/${id}`, {}, signal)) : { id, name: id };

export async function upload(file, options) {
  const body = new FormData();
  body.set("file", file);
  for (const [name, value] of Object.entries(options)) {
    if (value)
      body.set(name, typeof value === "string" || value instanceof File ? value : JSON.stringify(value));
  }
  return (await send("v1/datasets", { method: "POST", body })).json();
}

export const targetsOf = ({ target, targets }) =>
  targets?.length ? targets.map((each) => each.target) : [target];

/** What the page calls each field of an upload. */
export const OPTION_LABELS = new Map(
  Object.entries({
    target: "Column to predict",
    task: "Task",
    weight: "Sample weights",
    kind: "Kind of data",
    header: "First row holds names",
    delimiter: "Delimiter",
    decimal: "Decimal mark",
    day_first: "Day before month",
    encoding: "Text encoding",
    sheet: "Workbook's sheet",
    series: "Column of sequence ids",
    image_size: "Image size",
    add_reverse_edges: "Add reverse edges",
    column_types: "Read as",
    ignore: "its Input box",
    group: "Keep together by",
    time: "Order by",
    split: "Way of splitting",
    validation_file: "Validation file",
    test_file: "Test file",
  }),
);
