// The drawing of who can reach whom. Members stand on a ring, so that no link passes behind one, with each side together.
import { Name } from "../../components/name.js";
import { StateIcon, toneOf } from "../../components/state.js";
import { html, px, useMemo, useState } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { useWidth } from "../../lib/use-layout.js";
import { listOf, shortName } from "./model.js";
import { conditions, findingsOf, graphOf, holdingOf, isSilent, labeller, mostSides, viewFrom } from "./reach.js";

/** @import { Member, Network, Raft, Side } from "./model.js" */
/** @import { Link, Node } from "./reach.js" */
/** @typedef {{x: number, y: number, angle: number}} Place */

const nodeRadius = 15;
/** Kept free for names, beside the ring and above it. */
const margin = { x: 104, y: 58 };
const widestRing = 170;
/** Past this sine, a name stands above or below its node. */
const upright = 0.8;
/** The extra room on the ring between two sides, in places. */
const sideGap = 0.7;
/** More cut links than this go without a cross each, and are faint. */
const mostCrosses = 6;
const mostFindings = 6;

const linkNames = {
  open: "Reaches",
  refused: "Port refuses",
  "one-way": "This way only",
  cut: "Cut",
  dead: "No answer",
};

/**
 * Places the nodes clockwise, with the first side on the left, or from the top if there is only one.
 * @param {Node[]} nodes
 * @param {number} width
 */
function layOut(nodes, width) {
  const sides = [...new Set(nodes.map(({ side }) => side))];
  const gap = sides.length > 1 ? sideGap : 0;
  const step = (2 * Math.PI) / (nodes.length + gap * sides.length);
  const first = nodes.filter(({ side }) => side === sides[0]).length;
  const start =
    sides.length > 1 || first === 2 ? Math.PI - (sides.length > 1 ? (step * (first - 1)) / 2 : 0) : -Math.PI / 2;
  const tall = nodes.length === 1 ? 0 : 24 + 13 * nodes.length;
  const wide = Math.min(Math.max(width / 2 - margin.x, 56, 10 * nodes.length), widestRing, 1.5 * tall);
  const angles = nodes.map(({ side }, i) => start + step * (i + gap * sides.indexOf(side)));
  const heights = angles.map((angle) => tall * Math.sin(angle));
  const edge = (/** @type {number} */ sign) =>
    Math.max(...angles.map((angle, i) => sign * heights[i] + (sign * Math.sin(angle) > upright ? margin.y : 30)));
  const top = edge(-1);
  const places = new Map(
    nodes.map((node, i) => [
      node,
      { x: width / 2 + wide * Math.cos(angles[i]), y: top + heights[i], angle: angles[i] },
    ]),
  );
  return { placeOf: (/** @type {Node} */ node) => /** @type {Place} */ (places.get(node)), height: top + edge(1) };
}

/** @param {number} angle */
function quarterOf(angle) {
  if (Math.abs(Math.sin(angle)) > upright) return Math.sin(angle) < 0 ? "above" : "below";
  return Math.cos(angle) < 0 ? "left" : "right";
}

/** @param {Side} side @param {number} count of all sides */
const stateOfSide = ({ quorum }, count) => (quorum ? "ok" : count > 1 ? "split" : "unavailable");

/**
 * A caption for each side.
 * @param {{network: Network, groups: Raft[]}} props
 */
export function Sides({ network: { sides, members: peers }, groups }) {
  const named = sides.length > mostSides ? sides.slice(0, mostSides - 1) : sides;
  const rest = sides.slice(named.length);
  const dead = new Set(peers.filter(({ state }) => state === "down").map(({ name }) => name));
  /** @param {Side} side */
  function describe({ members, quorum, serving }) {
    const running = members.filter((name) => !dead.has(name)).sort(byName);
    const down = members.length - running.length;
    return [
      listOf(running.map(shortName), 5),
      down && `${formatCount(down)} down`,
      serving && (quorum ? "serving" : "still serving"),
    ];
  }
  return html`<ul class="sides" aria-label="Sides of the network">
    ${named.map(
      (side) => html`<li class=${toneOf(stateOfSide(side, sides.length))}>
        <b><${StateIcon} state=${stateOfSide(side, sides.length)} />${holdingOf(side, groups)}</b>
        <span>${describe(side).filter(Boolean).join(" · ")}</span>
      </li>`,
    )}
    ${
      rest.length > 0 &&
      html`<li class="split">
        <b><${StateIcon} state="split" />${formatCount(rest.length)} more sides</b>
        <span>${plural(rest.flatMap(({ members }) => members).length, "member")}</span>
      </li>`
    }
  </ul>`;
}

/**
 * The outline around a side: its nodes' polygon, grown by a margin.
 * @param {Place[]} places clockwise
 */
function outline(places) {
  const r = nodeRadius + 7;
  if (places.length === 1)
    return `M${places[0].x - r} ${places[0].y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
  const edges = places.map((from, i) => {
    const to = places[(i + 1) % places.length];
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    const [dx, dy] = [(r * (to.y - from.y)) / length, (r * (from.x - to.x)) / length];
    return { start: `${from.x + dx} ${from.y + dy}`, end: `${to.x + dx} ${to.y + dy}` };
  });
  return `M${edges[0].start}${edges.map(({ end }, i) => `L${end}A${r} ${r} 0 0 1 ${edges[(i + 1) % edges.length].start}`).join("")}z`;
}

/**
 * A link along the x axis, from 0 to its length.
 * @param {{kind: Link["kind"], length: number, crossed?: boolean}} props
 */
function Wire({ kind, length, crossed = true }) {
  const signs = {
    refused: `M${length} -6v12`,
    "one-way": `M${length - 9} -5l9 5-9 5z`,
    cut: crossed && `M${length / 2 - 4} -4l8 8m0-8-8 8`,
  };
  const sign = signs[/** @type {keyof typeof signs} */ (kind)];
  return html`<g class="wire ${kind}"><path d="M0 0H${length}" />${sign && html`<path class="wire-sign" d=${sign} />`}</g>`;
}

/** @param {{network: Network, members: Member[], groups: Raft[]}} props */
export function NetworkMap({ network, members, groups }) {
  const [ref, width] = useWidth();
  const [pointed, setPointed] = useState("");
  const { nodes, links, findings, labelOf } = useMemo(() => {
    const graph = graphOf(network, members);
    return {
      ...graph,
      findings: findingsOf(network, graph.nodes),
      labelOf: labeller(network.members.map(({ name }) => name)),
    };
  }, [network]);
  const { placeOf, height } = layOut(nodes, width);
  const chosen = nodes.find(({ names }) => names[0] === pointed);
  const crossed = links.filter(({ kind }) => kind === "cut").length <= mostCrosses;
  const { sides } = network;

  /** @param {Link} link */
  function draw({ from, to, kind }) {
    const [a, b] = [placeOf(from), placeOf(to)];
    const degrees = (Math.atan2(b.y - a.y, b.x - a.x) * 180) / Math.PI;
    const inset = nodeRadius + 3;
    return html`<g class=${chosen && chosen !== from && chosen !== to ? "aside" : ""} transform="translate(${a.x} ${a.y}) rotate(${degrees}) translate(${inset})">
      <${Wire} kind=${kind} length=${Math.hypot(b.x - a.x, b.y - a.y) - 2 * inset} crossed=${crossed || Boolean(chosen)} />
    </g>`;
  }

  return html`<section class="network" aria-label="Who can reach whom in ${network.cluster} ${network.instance}">
    <h4>Who can reach whom</h4>
    <${Sides} network=${network} groups=${groups} />
    <div ref=${ref} class="network-ring" style=${{ height: px(height) }}>
      <svg class=${crossed || chosen ? "" : "tangled"} width=${width} height=${height} aria-hidden="true">
        ${[...Map.groupBy(nodes, ({ side }) => side)].map(
          ([side, own]) =>
            side < mostSides &&
            html`<path class="side ${toneOf(stateOfSide(sides[side], sides.length))}" d=${outline(own.map(placeOf))} />`,
        )}
        ${links.map(draw)}
      </svg>
      ${nodes.map((node) => html`<${Spot} key=${node.names[0]} node=${node} name=${node.names.length > 1 ? plural(node.names.length, "member") : labelOf(node.names[0])} place=${placeOf(node)} width=${width} crowded=${nodes.length > 6} words=${viewFrom(network, node)} point=${setPointed} />`)}
    </div>
    <ul class="lanes-legend" aria-label="Key">
      ${Object.entries(linkNames).map(
        ([kind, name]) =>
          links.some((link) => link.kind === kind) &&
          html`<li><svg width="30" height="14" viewBox="-1 -7 30 14" aria-hidden="true"><${Wire} kind=${kind} length=${28} /></svg>${name}</li>`,
      )}
    </ul>
    <div class="network-findings">
      ${findings.slice(0, mostFindings).map((finding) => html`<p>${finding}</p>`)}
      ${findings.length > mostFindings && html`<p>And ${formatCount(findings.length - mostFindings)} more.</p>`}
      <p class="muted network-view">${chosen ? viewFrom(network, chosen) : "Point at a member, or tab to it, to see what it reaches."}</p>
    </div>
  </section>`;
}

/**
 * A member, or several that are alike. The ring is the machine, and the icon in it the process.
 * @param {{node: Node, name: string, place: Place, width: number, crowded: boolean, words: string, point: (name: string) => void}} props
 */
function Spot({ node, name, place: { x, y, angle }, width, crowded, words, point }) {
  const { names, condition } = node;
  const { state, label } = conditions[condition];
  const quarter = quarterOf(angle);
  const beside = (quarter === "left" ? x : width - x) - nodeRadius - 10;
  const room = quarter === "left" || quarter === "right" ? beside : crowded ? width / 6 : margin.x;
  const [enter, leave] = [() => point(names[0]), () => point("")];
  return html`<div
    class="spot ${isSilent(node) ? "silent" : ""} ${names.length > 1 ? "several" : ""}"
    style=${{ left: px(x), top: px(y) }}
    role="img"
    tabindex="0"
    aria-label=${words}
    onPointerEnter=${enter}
    onPointerLeave=${(/** @type {PointerEvent} */ event) => event.currentTarget === document.activeElement || leave()}
    onFocus=${enter}
    onBlur=${leave}
  >
    ${!isSilent(node) && html`<${StateIcon} state=${state} />`}
    <div class="spot-name ${quarter}" style=${{ maxWidth: px(room) }}>
      <b><${Name} text=${name} /></b>
      ${label && html`<small>${label}</small>`}
    </div>
  </div>`;
}
