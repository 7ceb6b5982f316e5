// Colours for series that have none of their own.

const tokens = 8;
const goldenAngle = 137.508;

/**
 * The first eight are tokens chosen to differ for colour-blind readers too; later ones go round the hue circle.
 * @param {number} index
 */
export function seriesColor(index) {
  if (index < tokens) return `--series-${index + 1}`;
  return `oklch(${0.58 + (index % 3) * 0.07} 0.11 ${Math.round(index * goldenAngle) % 360})`;
}
