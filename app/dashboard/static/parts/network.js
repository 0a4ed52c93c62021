// A candidate's network as a graph: a box for each module, listing its layers. Dagre places the boxes.
import { compact, count, cut, shape } from "../lib/format.js";
import { seriesColour } from "../lib/theme.js";
import { html, useId, useMemo } from "../lib/ui.js";
import { Graph, layout } from "../vendor/dagre.js";

const WIDTH = 260;
const HEADER = 30;
const ROW = 17;
const MOST_ROWS = 5;
const SMALLEST_SCALE = 0.72;
const LARGEST_SCALE = 1.05;

const row = (layer) => [
  cut(layer.class_name, 19),
  shape(layer.output_shape),
  layer.parameters ? compact(layer.parameters) : "",
];

/** Of too many layers, those with weights are shown, and the last. */
function rows({ layers }) {
  if (layers.length <= MOST_ROWS + 1) return layers.map(row);
  const weighted = layers
    .slice(0, -1)
    .filter(({ parameters }) => parameters)
    .slice(0, MOST_ROWS - 1);
  const rest = [count(layers.length - weighted.length - 1, "more layer"), "", ""];
  return [...weighted.map(row), rest, row(layers.at(-1))];
}

function placed({ nodes, edges }) {
  const graph = new Graph().setGraph({ nodesep: 20, ranksep: 26, edgesep: 16, marginx: 2, marginy: 2 });
  for (const node of nodes) {
    graph.setNode(String(node.id), { node, width: WIDTH, height: HEADER + ROW * rows(node).length + 8 });
  }
  edges.forEach(({ source, target }) => graph.setEdge(String(source), String(target), {}));
  layout(graph);
  return graph;
}

function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map((point, at) => {
    const next = rest[at + 1];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  return `M${first.x},${first.y} ${bends.join(" ")} L${rest.at(-1).x},${rest.at(-1).y}`;
}

function Box({ node, x, y, width, height }) {
  const tone = node.species == null ? "muted" : seriesColour(node.species);
  const species = node.species != null && `${node.type.length > 16 ? "sp." : "species"} ${node.species}`;
  return html`<g class="node" transform="translate(${x - width / 2},${y - height / 2})">
    <title>Node ${node.id}: ${node.type}, ${count(node.parameters, "parameter")}</title>
    <rect width=${width} height=${height} rx="8" />
    <circle cx="16" cy="16" r="5" style=${{ fill: `var(--${tone})` }} />
    <text class="name" x="28" y="20">${cut(node.type, 22)}</text>
    <text class="faint" x=${width - 11} y="20" text-anchor="end">${species}</text>
    ${rows(node).map(
      ([name, sides, parameters], at) => html`<g transform="translate(0,${HEADER + 11 + at * ROW})">
        <text x="11">${name}</text>
        <text class="faint" x=${width - 58} text-anchor="end">${sides}</text>
        <text x=${width - 11} text-anchor="end">${parameters}</text>
      </g>`,
    )}
  </g>`;
}

export function Network({ network }) {
  const graph = useMemo(() => placed(network), [network]);
  const arrow = useId();
  const { width, height } = graph.graph();
  const label = `A network of ${network.nodes.map((node) => node.type).join(", ")}`;
  return html`<div class="scroll network" tabindex="0" role="region" aria-label="Network diagram">
      <svg
        role="img" aria-label=${label} viewBox="0 0 ${width} ${height}"
        style=${{ maxWidth: `${width * LARGEST_SCALE}px`, minWidth: `${width * SMALLEST_SCALE}px` }}
      >
        <marker id=${arrow} viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
          <path d="M0,0 L8,4 L0,8z" />
        </marker>
        ${graph.edges().map((edge) => html`<path class="edge" d=${curve(graph.edge(edge).points)} marker-end="url(#${arrow})" />`)}
        ${graph.nodes().map((id) => html`<${Box} ...${graph.node(id)} />`)}
      </svg>
    </div>
    <p class="muted caption">Each row is a layer, with its output's shape and its parameters.</p>`;
}
