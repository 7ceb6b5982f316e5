// Where each host's square goes on the host map.
import { byName } from "../../lib/pattern.js";

/**
 * @template Host
 * @typedef {{label: string, hosts: Host[]}} Rack
 */

/**
 * @template Host
 * @typedef {object} MapLayout
 * @property {number} pitch from one square to the next
 * @property {number} height
 * @property {{label: string, x: number, y: number, width: number}[]} labels
 * @property {{host: Host, x: number, y: number}[]} cells
 */

const [largestPitch, smallestPitch] = [40, 4];
const labelHeight = 15;
const rackGap = 14;
const letterWidth = 6.5;
/** With more racks than this, "Rack 7" shrinks to "7". */
const fewRacks = 12;
/** More than this are serial numbers or the like, and their labels would leave no room for the hosts. */
const mostRacks = 600;

/**
 * Groups hosts by their LOCATION, "rack,rank,plane". If no host has one, all are in one group without a label.
 * @template {{location: string}} Host
 * @param {Host[]} hosts
 * @returns {Rack<Host>[]}
 */
export function racksOf(hosts) {
  /** @type {Map<string, Host[]>} */
  const racks = new Map();
  for (const host of hosts) {
    // gmond.conf's example location is 0,0,0, and many sites leave it there.
    const rack = host.location === "0,0,0" ? "" : host.location.split(",")[0].trim();
    racks.get(rack)?.push(host) ?? racks.set(rack, [host]);
  }
  if (racks.size > mostRacks || (racks.size === 1 && racks.has(""))) return [{ label: "", hosts }];
  return [...racks]
    .sort(([a], [b]) => Number(!a) - Number(!b) || byName(a, b))
    .map(([rack, members]) => ({
      label: /^\d+$/.test(rack) && racks.size <= fewRacks ? `Rack ${rack}` : rack || "No rack",
      hosts: members.sort((a, b) => byName(a.location, b.location)),
    }));
}

/**
 * @template Host
 * @param {Rack<Host>[]} racks
 * @param {number} width
 * @param {number} pitch
 */
function placeRacks(racks, width, pitch) {
  const fit = Math.max(1, Math.floor(width / pitch));
  let [x, y, height] = [0, 0, 0];
  const placed = racks.map((rack) => {
    const labelWidth = Math.min(rack.label.length, 12) * letterWidth;
    const shapely = Math.max(Math.ceil(Math.sqrt(rack.hosts.length * 1.5)), Math.ceil(labelWidth / pitch));
    const columns = racks.length === 1 ? fit : Math.min(fit, shapely);
    if (x > 0 && x + columns * pitch > width) [x, y] = [0, height + Math.min(rackGap, pitch) / 2];
    const place = { rack, columns, x, y: y + (rack.label ? labelHeight : 0) };
    height = Math.max(height, place.y + Math.ceil(rack.hosts.length / columns) * pitch);
    x += columns * pitch + Math.min(rackGap, pitch + 1);
    return place;
  });
  return { placed, height };
}

/**
 * Uses the largest squares with which every rack fits. If even the smallest do not, the map is higher than asked.
 * @template Host
 * @param {Rack<Host>[]} racks
 * @param {number} width
 * @param {number} room the height to aim for
 * @returns {MapLayout<Host>}
 */
export function layOutMap(racks, width, room) {
  let pitch = largestPitch;
  while (pitch > smallestPitch && placeRacks(racks, width, pitch).height > room) pitch--;
  const { placed, height } = placeRacks(racks, width, pitch);
  return {
    pitch,
    height,
    labels: placed.map(({ rack, columns, x, y }) => ({ label: rack.label, x, y, width: columns * pitch })),
    cells: placed.flatMap(({ rack, columns, x, y }) =>
      rack.hosts.map((host, i) => ({ host, x: x + (i % columns) * pitch, y: y + Math.floor(i / columns) * pitch })),
    ),
  };
}

/**
 * The index of the cell that an arrow key leads to: the next in order sideways, and the nearest above or below.
 * @param {{x: number, y: number}[]} cells
 * @param {number} from
 * @param {string} key
 * @returns {number | null} null for any other key
 */
export function cellAfterKey(cells, from, key) {
  const sideways = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: cells.length - 1 }[key];
  if (sideways !== undefined) return cells[sideways] ? sideways : from;
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!direction) return null;
  let [best, shortest] = [from, Infinity];
  cells.forEach(({ x, y }, i) => {
    const along = (y - cells[from].y) * direction;
    const distance = along + 2 * Math.abs(x - cells[from].x);
    if (along > 0 && distance < shortest) [best, shortest] = [i, distance];
  });
  return best;
}
