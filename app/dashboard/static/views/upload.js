// The first step of a new job: choosing its data, and correcting how that is read.
import { get, remove, send } from "../lib/api.js";
import { count, shape, text, whole, words } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { html, useRef, useState } from "../lib/ui.js";
import { Card, Failure, Loading, Notice, Table } from "../parts/basics.js";
import { Details, Field, fieldErrors } from "../parts/forms.js";

const EXAMPLES = { digits: "Digits (example)", iris: "Iris (example)", diabetes: "Diabetes (example)" };
const COLUMN_TYPES = ["number", "category", "boolean", "date", "time", "text"];
const MOST_CLASSES = 12;
const MOST_COLUMNS = 300;

const detected = (...options) => [
  ["", "Detect"],
  ...options.map((o) => (Array.isArray(o) ? o : [o, words(o)])),
];
const YES_OR_NO = detected(["true", "Yes"], ["false", "No"]);
const READING_OPTIONS = {
  header: { label: "First row holds names", options: YES_OR_NO },
  delimiter: {
    label: "Delimiter",
    options: detected([",", "Comma"], [";", "Semicolon"], "tab", "space", ["|", "Bar"]),
  },
  decimal: { label: "Decimal mark", options: detected([".", "Point"], [",", "Comma"]) },
  day_first: { label: "Day before month", options: YES_OR_NO },
  encoding: { label: "Text encoding", placeholder: "Detect" },
  sheet: { label: "Workbook's sheet", placeholder: "The largest" },
};
// These options change the columns' names, so choices that go by name start afresh.
const RENAMING = ["header", "delimiter", "encoding", "sheet"];
const BY_COLUMN_NAME = { target: null, ignore: null, column_types: null, group: null, time: null, series: null, weight: null };
const HELD_OUT = { validation_file: "validation", test_file: "test" };
const SPLITTING = ["group", "time", "split", ...Object.keys(HELD_OUT)];

async function upload(file, options) {
  const body = new FormData();
  body.set("file", file);
  for (const [name, value] of Object.entries(options)) {
    if (value)
      body.set(name, typeof value === "string" || value instanceof File ? value : JSON.stringify(value));
  }
  return (await send("v1/datasets", { method: "POST", body })).json();
}

/** Each correction uploads the file again. The draft that it replaces is deleted. */
export function useData() {
  const [state, setState] = useState({ options: {} });
  const turn = useRef(0);
  const draft = useRef(null);
  const discard = (dataset) => dataset && remove(`v1/datasets/${dataset.id}`).catch(() => {});
  function replaceDraft(dataset) {
    discard(draft.current);
    draft.current = dataset;
  }

  async function read(file, options, shown) {
    const mine = ++turn.current;
    setState({ file, options, dataset: shown, busy: true });
    const { dataset, error } = await upload(file, options).then(
      (dataset) => ({ dataset }),
      (error) => ({ error }),
    );
    if (mine !== turn.current) return discard(dataset);
    if (dataset) replaceDraft(dataset);
    setState({ file, options, dataset: dataset ?? shown, error });
  }

  return {
    ...state,
    ready: Boolean(state.dataset && !state.busy && !state.error),
    open: (file) => file && read(file, {}),
    correct: (changes) => read(state.file, { ...state.options, ...changes }, state.dataset),
    async use(listed) {
      const mine = ++turn.current;
      setState({ options: {}, dataset: listed });
      if (!listed || listed.id in EXAMPLES) return;
      const full = await get(`v1/datasets/${listed.id}`).then(
        (dataset) => ({ dataset }),
        (error) => ({ error }),
      );
      if (mine === turn.current) setState({ options: {}, ...full });
    },
  };
}

function Drop({ data }) {
  const [over, setOver] = useState(false);
  const dragging = (isOver) => (event) => {
    event.preventDefault();
    setOver(isOver);
  };
  const dropped = (event) => {
    dragging(false)(event);
    data.open(event.dataTransfer.files[0]);
  };
  const picked = ({ target }) => {
    data.open(target.files[0]);
    target.value = "";
  };
  return html`<label class="drop ${over ? "over" : ""}" onDragOver=${dragging(true)} onDragLeave=${dragging(false)} onDrop=${dropped}>
    <input type="file" class="unseen" aria-label="Data file" onChange=${picked} />
    <strong>${data.file?.name ?? "Drop a file here, or choose one"}</strong>
    <span class="muted">${data.file ? "Drop or choose another to replace it" : "A table (CSV, TSV, Parquet, xlsx), an .npz file or a zip"}</span>
  </label>`;
}

function Earlier({ data }) {
  const uploads = useLoad((signal) => get("v1/datasets", {}, signal), []).data?.items ?? [];
  const all = [...uploads, ...Object.entries(EXAMPLES).map(([id, name]) => ({ id, name }))];
  const label = ({ name, target }) => (target ? `${name}, predicting ${target}` : name);
  return html`<${Field}
    label="Or use an earlier upload or an example" value=${data.file ? "" : (data.dataset?.id ?? "")}
    options=${[["", "None"], ...all.map((each) => [each.id, label(each)])]}
    onChange=${({ target }) => data.use(all.find(({ id }) => id === target.value))}
  />`;
}

function Columns({ data: { dataset, file, options, correct } }) {
  const ignored = options.ignore ?? [];
  const toggle = (name) =>
    correct({
      ignore: ignored.includes(name) ? ignored.filter((each) => each !== name) : [...ignored, name],
    });
  const role = ({ name, used, reason }) => {
    if (reason === "target") return html`<span class="status running">Target</span>`;
    if (reason === "weight") return "Weight";
    if (!file || !(used || ignored.includes(name)))
      return used ? "Input" : html`<span class="muted">Left out: ${reason}</span>`;
    return html`<label class="row">
      <input type="checkbox" aria-label="Use ${name}" checked=${!ignored.includes(name)} onChange=${() => toggle(name)} />Input
    </label>`;
  };
  const readAs = ({ name, type, reason }) => {
    if (!file || reason === "target" || reason === "weight") return words(type);
    return html`<select
      aria-label="Type of ${name}" value=${Object.hasOwn(options.column_types ?? {}, name) ? options.column_types[name] : type}
      onChange=${({ target }) => correct({ column_types: { ...options.column_types, [name]: target.value } })}
    >
      ${[...new Set([...COLUMN_TYPES, type])].map((each) => html`<option value=${each}>${words(each)}</option>`)}
    </select>`;
  };
  const sample = ({ name }) =>
    dataset.preview
      .filter((row) => Object.hasOwn(row, name))
      .map((row) => text(row[name]))
      .join(", ");
  const columns = [
    { title: "Column", class: "name", cell: ({ name }) => name },
    { title: "Role", cell: role },
    { title: "Read as", cell: readAs },
    { title: "Missing", class: "number", cell: ({ missing }) => whole(missing) },
    { title: "Distinct", class: "number", cell: ({ distinct }) => whole(distinct) },
    { title: "First values", class: "sample muted", cell: sample },
  ];
  const hidden = dataset.columns.length - MOST_COLUMNS;
  return html`<${Table} label="How the columns were read" columns=${columns} rows=${dataset.columns.slice(0, MOST_COLUMNS)} />
    ${hidden > 0 && html`<p class="muted">And ${count(hidden, "more column")}.</p>`}`;
}

function Report({ data }) {
  const {
    kind,
    task,
    rows,
    dropped_rows: dropped,
    columns,
    notes,
    split,
    class_counts: counts,
  } = data.dataset;
  const classes = Object.entries(counts);
  const facts = [
    `${words(kind)} of ${count(rows, "row")}`,
    columns.length > 0 ? count(columns.filter(({ used }) => used).length, "input") : `shape ${shape(data.dataset.shape)}`,
    task,
    dropped && `${whole(dropped)} without a target left out`,
  ];
  return html`<p><strong>${facts.filter(Boolean).join(" · ")}</strong></p>
    ${
      classes.length > 0 &&
      html`<ul class="row chips" aria-label="Classes">
      ${classes.slice(0, MOST_CLASSES).map(([label, rows]) => html`<li>${label} <span class="muted">${whole(rows)}</span></li>`)}
      ${classes.length > MOST_CLASSES && html`<li>and ${whole(classes.length - MOST_CLASSES)} more</li>`}
    </ul>`
    }
    ${split && html`<p><strong>Split.</strong> ${split.reason}</p>`}
    ${notes.map((note) => html`<${Notice}>${note}<//>`)}
    ${columns.length > 0 && html`<${Columns} data=${data} />`}`;
}

function HeldOut({ name, file, error, correct }) {
  // Only a new input forgets its file.
  const [removals, setRemovals] = useState(0);
  const forget = () => {
    setRemovals(removals + 1);
    correct({ [name]: null });
  };
  return html`<div class="held-out">
    <${Field}
      key=${removals} label=${words(name)} type="file" error=${error}
      hint="Its rows replace the ${HELD_OUT[name]} split."
      onChange=${({ target }) => correct({ [name]: target.files[0] })}
    />
    ${file && html`<button type="button" onClick=${forget}>Remove the ${HELD_OUT[name]} file</button>`}
  </div>`;
}

/** A random split excludes one by a column, so choosing either clears the other. */
function Splitting({ data: { dataset, options, correct }, errors }) {
  const bound = (name, excluded) => ({
    value: options[name] ?? "",
    error: errors.get(name),
    onChange: ({ target }) => correct({ [name]: target.value, ...(target.value && excluded) }),
  });
  const inputs =
    dataset?.columns.filter(({ reason }) => reason !== "target").map(({ name }) => [name, name]) ?? [];
  const byColumn = (name, label) =>
    html`<${Field} label=${label} options=${detected(...inputs)} ...${bound(name, { split: null })} />`;
  return html`<${Details} summary="Choose the validation and test rows" reveal=${SPLITTING.some((name) => errors.has(name))}>
    <div class="filters">
      ${inputs.length > 0 && [byColumn("group", "Keep together by"), byColumn("time", options.series ? "Order the steps by" : "Test on the latest by")]}
      <${Field} label="Way of splitting" options=${detected("random")} ...${bound("split", { group: null, time: null })} />
    </div>
    <div class="filters halves">
      ${Object.keys(HELD_OUT).map((name) => html`<${HeldOut} name=${name} file=${options[name]} error=${errors.get(name)} correct=${correct} />`)}
    </div>
  <//>`;
}

/** The first target is chosen in a list of its own, as most data has only one. */
function Targets({ data: { dataset, options, correct }, errors }) {
  const names = dataset.columns.map(({ name }) => name);
  const known = dataset.targets.length ? dataset.targets.map(({ target }) => target) : [dataset.target];
  const [first, ...further] = options.target ? [options.target].flat() : known;
  const others = names.filter((name) => name !== first);
  const choose = (main, rest) => correct({ target: [main, ...rest.filter((name) => name !== main)] });
  const picked = ({ target }) => choose(first, [...target.selectedOptions].map(({ value }) => value));
  return html`<${Field}
      label="Column to predict" options=${names.map((name) => [name, name])} value=${first} error=${errors.get("target")}
      onChange=${({ target }) => choose(target.value, further)}
    />
    <${Details} summary="Predict several columns, or weigh the rows" reveal=${errors.has("weight")}>
      <div class="filters halves">
        <${Field} tag="select" multiple size="6" label="Also predict" hint="Ctrl or Shift picks several." onChange=${picked}>
          ${others.map((name) => html`<option value=${name} selected=${further.includes(name)}>${name}</option>`)}
        <//>
        <${Field}
          label="Sample weights" options=${[["", "None"], ...others.map((name) => [name, name])]}
          value=${options.weight ?? ""} error=${errors.get("weight")} onChange=${({ target }) => correct({ weight: target.value })}
        />
      </div>
    <//>`;
}

function Corrections({ data }) {
  const { dataset, options, error, correct } = data;
  const known = ["target", "weight", "task", "kind", "series", ...SPLITTING, ...Object.keys(READING_OPTIONS)];
  const errors = fieldErrors(error, (field) =>
    known.includes(field) ? field : field === "file" ? "form" : null,
  );
  const bound = (name, fallback = "") => ({
    value: options[name] ?? fallback,
    error: errors.get(name),
    onChange: ({ target }) =>
      correct({ [name]: target.value, ...(RENAMING.includes(name) && BY_COLUMN_NAME) }),
  });
  const kinds = useLoad((signal) => get("v1/kinds", {}, signal), []).data ?? [];
  const unreadable = Boolean(error) && !["target", "weight", "task", ...SPLITTING].some((name) => errors.has(name));
  return html`<${Failure} error=${errors.get("form")} />
    <div class="filters halves">
      ${dataset?.columns.length > 0 && html`<div class="stack"><${Targets} data=${data} errors=${errors} /></div>`}
      ${(!dataset || dataset.kind === "image") && html`<${Field} label="Column to predict" placeholder="The last one" ...${bound("target")} />`}
      <${Field} label="Task" options=${detected("classification", "regression")} ...${bound("task")} />
    </div>
    <${Details} summary="Correct how the file is read" reveal=${unreadable}>
      <div class="filters">
        ${Object.entries(READING_OPTIONS).map(([name, field]) => html`<${Field} ...${field} ...${bound(name)} />`)}
        <${Field} label="Kind of data" options=${detected(...kinds)} ...${bound("kind")} />
        <${Field} label="Column that names each sequence" placeholder="None" ...${bound("series")} />
      </div>
    <//>
    <${Splitting} data=${data} errors=${errors} />`;
}

export const Data = ({
  data,
  error,
}) => html`<${Card} title="1. Data" tools=${data.busy && data.dataset && html`<span role="status">Reading again…</span>`}>
  <${Drop} data=${data} />
  ${!data.file && html`<${Earlier} data=${data} />`}
  ${data.busy && !data.dataset && html`<${Loading} what="Uploading and reading" />`}
  ${data.file && (data.dataset || data.error) && html`<${Corrections} key=${data.file.name} data=${data} />`}
  ${data.dataset?.notes && html`<div class="stack" aria-busy=${!data.ready}><${Report} data=${data} /></div>`}
  <${Failure} error=${error ?? (!data.file && data.error)} />
<//>`;
