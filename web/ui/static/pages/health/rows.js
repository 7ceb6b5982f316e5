// Which rows the timeline has, for the lanes that gmetad sent.
import { seriesColor } from "../../chart/palette.js";
import { nameOf } from "../../components/state.js";
import { formatCount, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { href, hrefWith } from "../../lib/router.js";
import { alertRows, withMaintenance } from "./alert-rows.js";
import { byGroup, leastLag, listOf, marginOf, shortName, worstGravity, worstOf } from "./model.js";
import {
  paintBackups,
  paintElections,
  paintFigure,
  paintLeaders,
  paintOwnership,
  paintReboots,
  paintRule,
  paintStates,
} from "./paint.js";

/** @import { HostLane, Lane, Lanes, Span } from "./model.js" */
/** @import { Brush } from "./paint.js" */

/**
 * @typedef {object} Row
 * @property {"cluster" | "system" | "part" | "detail"} level
 * @property {string} label
 * @property {string} title its name in full
 * @property {number} height
 * @property {Span[]} spans
 * @property {(brush: Brush) => void} [paint]
 * @property {string} [href]
 * @property {{key: string, open: boolean}} [fold] the label shows or hides more rows
 */

const mostMembersDown = 8;
const mostOwnersNamed = 8;
const fewGroups = 4;
const mostGroups = 500;
const fewClusters = 6;
/** The palette without its orange, which would read as a state. */
const memberColors = [0, 2, 3, 4, 5, 7, 6];

/** @param {Span} span */
const reasonWords = ({ state, reason, causes }) =>
  state === "ok" ? [] : [reason, causes?.[0]?.text, nameOf(state).toLowerCase()];

/** @param {Span} span */
function marginWords(span) {
  const spare = marginOf(span);
  if (spare === undefined) return reasonWords(span);
  if (spare === 0) return ["one failure from losing quorum", "can lose none"];
  return span.state === "ok" ? [`can lose ${spare}`] : [span.reason, `can lose ${spare}`];
}

/** @param {Span} span */
function nodeWords(span) {
  if (span.state === "ok") return [`${formatCount(span.hosts_up ?? 0)} up`];
  return span.hosts_down ? [span.reason, `${formatCount(span.hosts_down)} down`] : reasonWords(span);
}

/** @param {Span} span */
const presenceWords = ({ state }) => (state === "up" ? [] : [state]);

/**
 * @param {Row["level"]} level
 * @param {string} label
 * @param {string} title
 * @param {Span[]} spans
 * @param {(span: Span) => (string | undefined)[]} wordsOf
 * @returns {Row}
 */
const stateRow = (level, label, title, spans, wordsOf) => ({
  level,
  label,
  title,
  spans,
  height: 24,
  paint: (brush) => paintStates(brush, spans, wordsOf),
});

/** @param {HostLane} lane @returns {Row} */
function hostRow({ cluster, host, hosts, host_list: list, spans, reboots = [] }) {
  const paint = (/** @type {Brush} */ brush) => {
    paintStates(brush, spans, presenceWords);
    paintReboots(brush, reboots);
  };
  return {
    level: "part",
    label: hosts.length > 1 ? list : shortName(host),
    title: hosts.length > 1 ? `${list} (${plural(hosts.length, "host")})` : host,
    spans,
    height: 20,
    paint,
    href: href({ c: cluster, h: hosts.length === 1 && host }),
  };
}

/**
 * A row for a figure, if it was ever above zero.
 * @param {string} label
 * @param {string} title
 * @param {Span[]} spans
 * @param {"migrating" | "under_replicated" | "unavailable" | "lag"} figure
 * @returns {Row[]}
 */
function figureRows(label, title, spans, figure) {
  if (!spans.some((span) => (figure === "lag" ? span.lag !== undefined : span[figure]))) return [];
  const paint = (/** @type {Brush} */ brush) =>
    paintFigure(brush, spans, (span) => span[figure], figure === "lag" ? leastLag : 1);
  return [{ level: figure === "lag" ? "detail" : "part", label, title, spans, height: 20, paint }];
}

/** The members of one system, which keep their colours from row to row. */
class System {
  /** @param {Lane[]} lanes @param {Set<string>} flipped the folds that the reader has turned */
  constructor(lanes, flipped) {
    const { cluster, instance = "" } = lanes[0];
    this.instance = instance;
    this.title = `${cluster} ${instance}`;
    this.flipped = flipped;
    this.store = lanes.find((lane) => lane.kind === "partitions");
    this.groups = lanes.filter((lane) => lane.kind === "raft").sort(byGroup);
    this.loss = lanes.find((lane) => lane.kind === "data_loss");
    this.worst = worstOf(lanes.filter((lane) => lane !== this.loss).map((lane) => lane.spans));
    const names = lanes.flatMap((lane) =>
      lane.spans.flatMap((span) => [span.leader ?? [], Object.keys(span.owned ?? {})].flat()),
    );
    this.members = [...new Set(names)].sort(byName);
  }

  colorOf = (/** @type {string} */ name) => {
    const index = this.members.indexOf(name);
    return seriesColor(memberColors[index] ?? index + 1);
  };

  /** @returns {Row[]} */
  rows() {
    const { store, groups, instance, title } = this;
    if (!store && groups.length === 1) {
      const [head, ...details] = this.groupRows(groups[0], true);
      return [
        { ...head, level: "system", label: instance, fold: undefined },
        ...this.lossRows(),
        ...this.downRows(),
        ...details.map(outdent),
      ];
    }
    const head = stateRow("system", instance, title, store?.spans ?? this.worst, store ? reasonWords : marginWords);
    return [head, ...this.lossRows(), ...this.downRows(), ...this.storeRows(), ...this.raftRows()];
  }

  lossRows() {
    return this.loss ? [stateRow("part", "Data loss", this.title, this.loss.spans, reasonWords)] : [];
  }

  /** Members that were down at just the same times share a row. */
  downRows() {
    const names = [...new Set(this.worst.flatMap((span) => span.down ?? []))].sort(byName);
    const downSpans = (/** @type {string} */ name) => this.worst.filter((span) => span.down?.includes(name));
    const together = Map.groupBy(names, (name) => String(downSpans(name).map(({ start }) => start)));
    return [...together.values()].slice(0, mostMembersDown).map((members) => {
      const spans = downSpans(members[0]).map(({ start, end }) => ({ start, end, state: "down" }));
      const paint = (/** @type {Brush} */ brush) => {
        paintRule(brush, this.worst);
        paintStates(brush, spans, presenceWords);
      };
      return /** @type {Row} */ ({
        level: "part",
        label: `on ${members.length > 2 ? plural(members.length, "member") : listOf(members.map(shortName), 2)}`,
        title: `${this.title} on ${listOf(members, mostOwnersNamed)}`,
        spans,
        height: 18,
        paint,
      });
    });
  }

  /** @returns {Row[]} */
  storeRows() {
    const { title } = this;
    const spans = this.store?.spans ?? [];
    const owners = this.members.filter((name) => spans.some((span) => span.owned?.[name]));
    const paint = (/** @type {Brush} */ brush) => paintOwnership(brush, spans, owners, this.colorOf);
    /** @type {Row} */
    const backups = {
      level: "part",
      label: "Backups",
      title,
      spans,
      height: 20,
      paint: (brush) => paintBackups(brush, spans),
    };
    const height = owners.length > mostOwnersNamed ? 72 : 16 * owners.length + 4;
    return [
      ...(owners.length > 0
        ? [/** @type {Row} */ ({ level: "part", label: "Partitions owned", title, spans, height, paint })]
        : []),
      ...(spans.some((span) => span.backups) ? [backups] : []),
      ...figureRows("Without owner", title, spans, "unavailable"),
      ...figureRows("Short of backups", title, spans, "under_replicated"),
      ...figureRows("Migrating", title, spans, "migrating"),
    ];
  }

  /** Of many groups it shows the first, the worst few and the worst of all, until asked for the rest. */
  raftRows() {
    const { groups, title } = this;
    const rowsOf = (/** @type {Lane} */ lane) => this.groupRows(lane, lane === groups[0]);
    if (groups.length <= fewGroups + 1) return groups.flatMap(rowsOf);
    const fold = { key: title, open: this.flipped.has(title) };
    const worst = worstOf(groups.map((lane) => lane.spans));
    const all = stateRow(
      "part",
      `All ${formatCount(groups.length)} groups`,
      `The worst of ${title}'s ${plural(groups.length, "group")}`,
      worst,
      marginWords,
    );
    const paint = (/** @type {Brush} */ brush) => {
      all.paint?.(brush);
      paintElections(brush, worst);
    };
    const others = groups.slice(1, mostGroups);
    const gravest = groups.slice(1).sort((a, b) => worstGravity(b.spans) - worstGravity(a.spans));
    const shown = gravest.slice(0, fewGroups - 1).sort(byGroup);
    const rest = fold.open ? others.filter((lane) => !shown.includes(lane)) : [];
    return [...[groups[0], ...shown].flatMap(rowsOf), { ...all, paint, fold }, ...rest.flatMap(rowsOf)];
  }

  /**
   * A group is three rows, or one that has the leader above the state.
   * @param {Lane} lane
   * @param {boolean} usuallyOpen
   * @returns {Row[]}
   */
  groupRows({ group = "", spans }, usuallyOpen) {
    const title = `${this.title} group ${group}`;
    const fold = { key: title, open: this.flipped.has(title) !== usuallyOpen };
    const leaders = (/** @type {Brush} */ brush) => {
      paintLeaders(brush, spans, this.colorOf);
      paintElections(brush, spans);
    };
    const head = { ...stateRow("part", group, title, spans, marginWords), fold };
    if (!spans.some((span) => span.leader)) return [{ ...head, fold: undefined }];
    if (fold.open) {
      return [
        head,
        { level: "detail", label: "Leader", title, spans, height: 22, paint: leaders },
        ...figureRows("Lag", title, spans, "lag"),
      ];
    }
    const paint = (/** @type {Brush} */ brush) => {
      paintStates({ ...brush, top: brush.top + brush.height - 5, height: 5 }, spans, () => []);
      leaders({ ...brush, height: brush.height - 6 });
    };
    return [{ ...head, paint }];
  }
}

/** @param {Row} row @returns {Row} */
const outdent = (row) => ({ ...row, level: "part" });

/**
 * @param {string} cluster
 * @param {Lane[]} lanes
 * @param {HostLane[]} hosts
 * @param {Row[]} alerts
 * @param {Set<string>} flipped
 */
function clusterRows(cluster, lanes, hosts, alerts, flipped) {
  const spans = lanes.find((lane) => lane.kind === "nodes")?.spans ?? [];
  const systems = Map.groupBy(
    lanes.filter((lane) => lane.kind !== "nodes"),
    (lane) => lane.instance ?? "",
  );
  return [
    { ...stateRow("cluster", cluster, `${cluster} nodes`, spans, nodeWords), href: hrefWith({ c: cluster }) },
    ...hosts.filter((lane) => lane.cluster === cluster).map(hostRow),
    ...alerts,
    ...[...systems.values()].flatMap((system) => new System(system, flipped).rows()),
  ];
}

/**
 * The rows in blocks, one for each cluster: those with grid systems first, and then those that had trouble.
 * @param {Lanes} data
 * @param {Set<string>} flipped
 * @param {import("./alert-rows.js").Overlay} [overlay]
 * @returns {Row[][]}
 */
export function blocksOf(data, flipped, overlay = { alerts: [], windows: [] }) {
  const { lanes } = data;
  const hosts = data.hosts.map((lane) => ({ ...lane, spans: withMaintenance(lane, overlay.windows) }));
  const clusters = [...Map.groupBy(lanes, (lane) => lane.cluster)].map(([name, own]) => {
    const alerts = alertRows(name, overlay, data);
    const eventful =
      alerts.length > 0 ||
      worstGravity(own.flatMap((lane) => lane.spans)) > 1 ||
      hosts.some((lane) => lane.cluster === name);
    const ailing = own.some(({ spans }) => spans[spans.length - 1].state !== "ok");
    return { name, own, alerts, interest: 4 * Number(own.length > 1) + 2 * Number(ailing) + Number(eventful) };
  });
  clusters.sort((a, b) => b.interest - a.interest || byName(a.name, b.name));
  const rowsOf = (/** @type {typeof clusters[0]} */ { name, own, alerts }) =>
    clusterRows(name, own, hosts, alerts, flipped);
  const quiet = clusters.filter(({ interest }) => interest === 0);
  if (quiet.length <= fewClusters) return clusters.map(rowsOf);

  const fold = { key: "clusters", open: flipped.has("clusters") };
  const label = `${formatCount(quiet.length)} more clusters`;
  const rest = stateRow(
    "cluster",
    label,
    `The worst of ${label}`,
    worstOf(quiet.map(({ own }) => own[0].spans)),
    reasonWords,
  );
  return [
    ...clusters.slice(0, -quiet.length).map(rowsOf),
    [{ ...rest, fold }],
    ...(fold.open ? quiet.map(rowsOf) : []),
  ];
}
