// Paints the host map. A host in trouble has a sign as well as a colour.
import { color } from "../../lib/theme.js";
import { heatColors } from "./heat-colors.js";
import { heatLevel } from "./heat.js";

/** @import { HostRow } from "./hosts.js" */

/**
 * The fill of each state that hides a host's value, and its sign as strokes within a unit square.
 * @type {Record<string, {fill: string, ink: string, strokes: number[][]} | undefined>}
 */
const looks = {
  down: {
    fill: "--bad",
    ink: "--surface",
    strokes: [
      [0.3, 0.3, 0.7, 0.7],
      [0.7, 0.3, 0.3, 0.7],
    ],
  },
  stale: {
    fill: "--warn",
    ink: "--surface",
    strokes: [
      [0.5, 0.25, 0.5, 0.55],
      [0.5, 0.55, 0.7, 0.68],
    ],
  },
  unreachable: {
    fill: "--unknown-soft",
    ink: "--unknown",
    strokes: [
      [0.15, 0.6, 0.6, 0.15],
      [0.4, 0.85, 0.85, 0.4],
    ],
  },
  // Every hue is taken, by a state or by the scale of values.
  maintenance: {
    fill: "--unknown",
    ink: "--surface",
    strokes: [
      [0.38, 0.3, 0.38, 0.7],
      [0.62, 0.3, 0.62, 0.7],
    ],
  },
  missing: { fill: "--series-rest", ink: "--unknown", strokes: [[0.35, 0.5, 0.65, 0.5]] },
};

/** The least size of a square in which a sign can be made out. */
const smallestSign = 9;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{x: number, y: number, size: number, fill: string, opacity: number, look: (typeof looks)[string]}} square
 */
function paintSquare(context, { x, y, size, fill, opacity, look }) {
  context.globalAlpha = opacity;
  context.fillStyle = fill;
  if (size < smallestSign) return context.fillRect(x, y, size, size);
  context.beginPath();
  context.roundRect(x, y, size, size, size / 7);
  context.fill();
  if (!look) return;
  context.strokeStyle = color(look.ink);
  context.lineWidth = Math.min(Math.max(1, size / 11), 2);
  context.beginPath();
  for (const [x1, y1, x2, y2] of look.strokes) {
    context.moveTo(x + x1 * size, y + y1 * size);
    context.lineTo(x + x2 * size, y + y2 * size);
  }
  context.stroke();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("./map-layout.js").MapLayout<HostRow>} layout
 * @param {import("./heat.js").HeatScale} scale
 * @param {(host: HostRow) => {state: string, value: number | null}} read
 * @param {Set<HostRow> | null} matching the others are faded
 */
export function paintMap(context, { pitch, labels, cells }, scale, read, matching) {
  context.fillStyle = color("--text-muted");
  for (const { label, x, y, width } of labels) context.fillText(label, x, y - 4, width);

  const colors = heatColors();
  const size = pitch - (pitch >= 12 ? 2 : 1);
  context.lineCap = "round";
  const troubled = [];
  for (const cell of cells) {
    const { state, value } = read(cell.host);
    const look = looks[state] ?? (value === null ? looks.missing : undefined);
    const opacity = !matching || matching.has(cell.host) ? 1 : 0.15;
    const fill = look ? color(look.fill) : colors[heatLevel(value ?? 0, scale)];
    const square = { x: cell.x, y: cell.y, size, fill, opacity, look };
    if (state === "down" || state === "stale") troubled.push(square);
    else paintSquare(context, square);
  }
  // Among thousands of tiny squares, these are painted larger and over their neighbours.
  const spread = Math.max(0, Math.ceil((smallestSign - size) / 2));
  for (const square of troubled) {
    paintSquare(context, { ...square, x: square.x - spread, y: square.y - spread, size: size + 2 * spread });
  }
}
