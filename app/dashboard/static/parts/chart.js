// Chart.js, in the page's theme. It is a classic script, so `Chart` is a global.
import { brief, compact } from "../lib/format.js";
import { colour, theme } from "../lib/theme.js";
import { html, useEffect, useRef } from "../lib/ui.js";

Chart.defaults.font.family = "Inter, system-ui, sans-serif";

const tick = (value) => (Math.abs(value) >= 10_000 ? compact(value) : brief(value));

function logTick(value, at, all) {
  const narrow = all.at(-1).value / all[0].value < 3;
  return (narrow ? at % 2 === 0 : /^[125]0*$/.test(value)) ? compact(value) : null;
}

const countTick = (value) => (value < 0 ? null : tick(Math.abs(value)));

/** `counts` is for an axis of whole numbers from 0. `format` writes a tick. */
function axis({ title, counts, format = counts ? countTick : tick, ticks, ...rest }) {
  return {
    type: "linear",
    title: { display: Boolean(title), text: title, color: colour("muted") },
    ticks: {
      color: colour("muted"),
      callback: rest.type === "logarithmic" ? logTick : format,
      maxRotation: 0,
      maxTicksLimit: 9,
      includeBounds: false,
      ...(counts && { precision: 0 }),
      ...ticks,
    },
    grid: { color: colour("line", 0.6), tickLength: 6 },
    border: { color: colour("line") },
    ...rest,
  };
}

function options({ x, y, legend = true, describe, open }) {
  const candidateAt = (chart, hits) =>
    open && hits.map((hit) => chart.data.datasets[hit.datasetIndex].data[hit.index].number).find(Boolean);
  const plainly = (point, label) => `${label}: ${brief(point.y)} at ${brief(point.x)}`;
  return {
    animation: false,
    parsing: false,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", intersect: false },
    scales: { x: axis(x), y: axis(y) },
    onClick: (_, hits, chart) => candidateAt(chart, hits) && open(candidateAt(chart, hits)),
    onHover: (_, hits, chart) => (chart.canvas.style.cursor = candidateAt(chart, hits) ? "pointer" : ""),
    plugins: {
      legend: {
        display: legend,
        align: "end",
        labels: {
          color: colour("text"),
          usePointStyle: true,
          boxHeight: 8,
          pointStyleWidth: 0,
          sort: (a, b) => a.datasetIndex - b.datasetIndex,
        },
      },
      tooltip: {
        displayColors: false,
        filter: ({ raw }, at, all) =>
          at < 4 && !all.slice(0, at).some((each) => raw.number && each.raw.number === raw.number),
        callbacks: {
          title: () => "",
          label: ({ raw, dataset }) => describe?.(raw, dataset.label) ?? plainly(raw, dataset.label),
        },
      },
    },
  };
}

export const dots = (label, data, tone, style) => ({
  label,
  data,
  order: 1,
  pointRadius: data.length > 2000 ? 1.5 : 2.5,
  pointBorderWidth: 0,
  backgroundColor: colour(tone, data.length > 2000 ? 0.25 : 0.5),
  ...style,
});

export const line = (label, data, tone, style) => ({
  type: "line",
  label,
  data,
  borderWidth: 2,
  borderColor: colour(tone),
  backgroundColor: colour(tone),
  pointRadius: data.length === 1 ? 4 : 0,
  ...style,
});

/** A ring around the job's best candidate, if it is among `points`. */
export const winner = (points, number) => ({
  label: "Winner",
  data: points.filter((point) => point.number === number),
  order: -1,
  clip: false,
  pointRadius: 7,
  pointHoverRadius: 8,
  pointBorderWidth: 2,
  borderColor: colour("good"),
  backgroundColor: colour("good", 0.15),
});

/** Lines differ in more than colour. */
export const DASHED = { borderDash: [6, 4], pointStyle: "rectRot" };

const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3]];
const SHAPES = ["circle", "rect", "triangle", "rectRot"];
export const lineStyle = (at) => ({
  borderDash: DASHES[at % DASHES.length],
  pointStyle: SHAPES[at % SHAPES.length],
});

const marker = {
  id: "marker",
  afterDatasetsDraw({ ctx, chartArea, scales, markedX }) {
    if (markedX == null) return;
    ctx.fillStyle = colour("text");
    ctx.fillRect(scales.x.getPixelForValue(markedX) - 1, chartArea.top, 2, chartArea.height);
  },
};

/**
 * `build` returns {datasets, x, y, legend, describe(point, label), open(number)}, and is called when `inputs` change.
 * Each data set's points are in order of x. `label` tells a screen reader what the chart shows. `mark` is where to draw a vertical line.
 */
export function Plot({ label, build, inputs, mark, tall }) {
  const canvas = useRef(null);
  const chart = useRef(null);
  const shade = theme.use();

  useEffect(() => {
    const { datasets, ...rest } = build();
    if (!chart.current) {
      const config = { type: "scatter", data: { datasets }, options: options(rest), plugins: [marker] };
      chart.current = new Chart(canvas.current, config);
      return;
    }
    datasets.forEach((dataset, at) => {
      dataset.hidden = at < chart.current.data.datasets.length && !chart.current.isDatasetVisible(at);
    });
    chart.current.data.datasets = datasets;
    chart.current.options = options(rest);
    chart.current.update();
  }, [shade, ...inputs]);
  useEffect(() => {
    if (mark == null) return;
    chart.current.markedX = mark;
    chart.current.draw();
  }, [mark]);
  useEffect(() => () => chart.current?.destroy(), []);

  return html`<div class="plot ${tall ? "tall" : ""}"><canvas ref=${canvas} role="img" aria-label=${label} /></div>`;
}
