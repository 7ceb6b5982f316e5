// The API's answers, as far as the pages use them. web/openapi.yaml describes them in full.

/** @typedef {"up" | "stale" | "down" | "unreachable" | "elsewhere" | "retired"} HostState */
/** @typedef {(number | null)[]} Numbers */
/** @typedef {{file: string, error: string}} BrokenFile */

/**
 * @typedef {{user: string, can_read: boolean, can_edit: boolean, limited: boolean, login: "none" | "password" | "proxy",
 *   banner: string}} Session
 */

/**
 * @typedef {{up: number, down: number} & Record<"cpus" | "load_one" | "load_five" | "load_fifteen" | "cpu_percent" |
 *   "load_cpus" | "mem_total" | "mem_used" | "mem_measured" | "bytes_in" | "bytes_out", number | null>} Totals
 */

/** @typedef {{name: string, reachable: boolean, polled: number, url: string, totals: Totals}} Card */

/**
 * @typedef {{kind: string, message: string, since: number | null, source?: string, cluster?: string, grid?: string,
 *   title?: string, detail?: string, count?: number, host_list?: string, hosts?: {name: string, since: number}[]}} Problem
 */

/**
 * @typedef {{name: string, ready: boolean, totals: Totals, problems: Problem[], clusters: Card[], grids: Card[],
 *   sources: number, reports: string[], fault?: string}} Grid
 */

/**
 * @typedef {Card & {problems: Problem[], reports: string[], metrics: {name: string, title?: string}[],
 *   metric: {name: string, units: string, title?: string}, fault?: string,
 *   hosts: {name: string[], state: HostState[], heard: number[], location: string[], value: Numbers}}} Cluster
 */

/**
 * @typedef {{name: string, value?: string, type?: string, units?: string, title?: string, description?: string,
 *   groups?: string[], constant?: boolean, counter?: boolean, stale?: boolean, stored?: boolean, updated?: number}} Metric
 */

/**
 * @typedef {{name: string, cluster: string, time: number, state: HostState, heard: number | null, last_value: number | null,
 *   booted: number | null, ip: string, location: string, tags: string, reports: string[], metrics: Metric[]}} Host
 */

/**
 * @typedef {{label: string, style: "line" | "area" | "stack", color: string, color_dark: string, previous?: boolean,
 *   cluster?: string, host?: string, metric?: string, total?: boolean, pending?: number, units?: string,
 *   values: Numbers, low?: Numbers, high?: Numbers}} GraphSeries
 */

/**
 * @typedef {{title: string, subtitle: string, query: string, units: string, start: number, step: number,
 *   min: number | null, max: number | null, warn: number | null, crit: number | null, log: boolean, note?: string,
 *   warning?: string, from: number, to: number, series: GraphSeries[]}} Graph
 */

/**
 * @typedef {{metric: string, title: string, units: string, start: number, step: number, count: number,
 *   min: number | null, max: number | null, hosts: string[], outlier: Numbers, values: Numbers[], complete: number,
 *   outages: Outage[], unreadable?: string[], unlike?: string[], fault?: string,
 *   presence?: Record<string, Numbers>}} Matrix
 */

/** @typedef {{host: string, start: number, end: number | null}} Outage */

/**
 * @typedef {{hosts: {cluster: string, host: string}[], metrics: string[], hosts_read_as: string, host_count: number, metric_count: number,
 *   series_count: number, series_limit: number, holders: {cluster: string, host: string, metrics: string[]}[],
 *   holder_count: number}} Match
 */

/**
 * @typedef {{kind: "cluster" | "grid" | "host" | "metric" | "view", name: string, cluster?: string, host?: string,
 *   detail?: string, state?: HostState, metric?: Metric, series?: number}} Found
 */

/**
 * @typedef {{cluster: string, host: string, metric: string, title: string, units: string, kind: string,
 *   before: number | null, during: number | null, similar: number, other_metrics: number, lead_up?: boolean,
 *   suspect?: boolean, values: Numbers}} Change
 */

/**
 * @typedef {{from: number, to: number, baseline_from: number, start: number, step: number, examined: number,
 *   total: number, unreadable?: number, fault?: string, changes: Change[]}} Changes
 */

/** @typedef {{views: {name: string, parent: string, items: number}[], broken: BrokenFile[]}} Views */

/**
 * @typedef {{name: string, parent: string, revision: string, size: string, common_y_axis: boolean,
 *   graphs: {item: number, title: string, query: string, size?: string, error?: string}[]}} View
 */

/**
 * @typedef {{id: string, kind: "user" | "reboot" | "down", start: number, end: number | null, summary: string,
 *   description?: string, cluster?: string, host?: string, host_regex?: string, color?: string, revision?: string}} GridEvent
 */

/**
 * @typedef {{label: string, addresses: string[], address: string, step: number, reachable: boolean,
 *   since: number | null, polled: number | null, seconds: number, error: string, warnings: string[]}} Source
 */

/**
 * @typedef {{version: string, started: number, ready: boolean, sources: Source[], broken: BrokenFile[],
 *   troubles: {part: string, message: string, since: number | null}[],
 *   stats: {name: string, help: string, units: string, counter: boolean, value: number | null}[],
 *   time: number, disk: import("../pages/status/disk.js").DiskUse | null,
 *   agents: {cluster: string, metrics: {name: string, title: string, units: string, hosts: number, sum: number,
 *     max: number, max_host: string}[]}[]}} Status
 */

export {};
