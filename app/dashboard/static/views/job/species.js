import { getAll } from "../../lib/api.js";
import { count, isOpen, score, whole, words } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { readNumber } from "../../lib/numbers.js";
import { jobHref, setQuery } from "../../lib/router.js";
import { colour, seriesColour } from "../../lib/theme.js";
import { html, useRef } from "../../lib/ui.js";
import { Card, Empty, Swatch, Table, loaded } from "../../parts/basics.js";
import { Plot, line } from "../../parts/chart.js";
import { useSlider } from "../../parts/slider.js";

const COLUMNS = [
  { title: "Species", cell: ({ id }) => html`<${Swatch} colour=${seriesColour(id)} />${id}` },
  { title: "Type", only: "module", class: "wide-only", cell: ({ type }) => type },
  { title: "Members", class: "number", cell: ({ size }) => whole(size) },
  { title: "Mean fitness", class: "number", cell: ({ mean_fitness }) => score(mean_fitness) },
];

/** A band for each species, over the generations of its life. Each is drawn from the axis up, behind the older ones. */
function bands(species, last) {
  const tops = new Array(last + 1).fill(0);
  const lives = [...Map.groupBy(species, ({ id }) => id)].sort(([a], [b]) => a - b);
  return lives.map(([id, life]) => {
    const sizes = new Map(life.map(({ generation, size }) => [generation, size]));
    const data = [];
    for (let x = Math.max(0, life[0].generation - 1); x <= Math.min(last, life.at(-1).generation + 1); x++) {
      const size = sizes.get(x) ?? 0;
      data.push({ x, y: (tops[x] += size), size });
    }
    const drawn = last ? data : [-0.5, 0.5].map((x) => ({ ...data[0], x }));
    return line(`Species ${id}`, drawn, seriesColour(id), {
      fill: "origin",
      borderColor: colour("card"),
      borderWidth: 1,
    });
  });
}

function Population({ kind, all, generation, last, marked }) {
  const species = all.filter((each) => each.kind === kind);
  const living = species.filter((each) => each.generation === generation);
  const title = `${words(kind)} species`;
  const build = () => ({
    datasets: bands(species, last),
    legend: false,
    x: { title: "Generation", counts: true, bounds: "data" },
    y: { title: `${words(kind)}s`, counts: true, min: 0 },
    describe: ({ size }, label) => `${label}: ${count(size, kind)}`,
  });
  return html`<${Card} title=${title} note="${living.length} in generation ${generation}">
    <${Plot} label="${title} by generation, as stacked areas" build=${build} inputs=${[all]} mark=${generation} />
    <${Table} label=${title} columns=${COLUMNS.filter(({ only = kind }) => only === kind)} rows=${living} isCurrent=${({ id }) => String(id) === marked} />
  <//>`;
}

function History({ job, all, query }) {
  const last = all.at(-1).generation;
  const chosen = readNumber(query.generation, { min: 0, max: last, whole: true }).value ?? last;
  const [generation, input] = useSlider(chosen, last, (at) =>
    setQuery({ generation: at === last ? null : at }),
  );
  return html`<section class="card slider">
      <label for="generation">Generation <strong>${generation}</strong></label>
      ${input({ id: "generation" })}
      <a href=${jobHref(job.id, "candidates", { generation })}>Its candidates</a>
    </section>
    <div class="columns even">
      ${["module", "blueprint"].map((kind) => html`<${Population} ...${{ kind, all, generation, last }} marked=${query[kind]} />`)}
    </div>`;
}

export function Species({ job, query }) {
  const known = useRef([]);
  async function loadNewer(signal) {
    const newer = await getAll(
      `v1/jobs/${job.id}/species`,
      { cursor: known.current.at(-1)?.generation },
      signal,
    );
    return (known.current = [...known.current, ...newer]);
  }
  return loaded(useLoad(loadNewer, [job.id], job.progress.generation), (all) =>
    all.length
      ? html`<${History} job=${job} all=${all} query=${query} />`
      : html`<section class="card">
          <${Empty} title="No generation has ended">${isOpen(job) && "Species appear here when the first one does."}<//>
        </section>`,
  );
}
