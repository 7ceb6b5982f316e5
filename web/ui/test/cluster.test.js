import assert from "node:assert/strict";
import { test } from "node:test";
import { layOutRows, rowAt } from "../static/components/virtual-rows.js";
import { heatScale, hostInRow } from "../static/pages/cluster/heat.js";
import { asAddend, joinHosts, orders, sortHosts, splitLargest } from "../static/pages/cluster/hosts.js";
import { layOutMap, racksOf } from "../static/pages/cluster/map-layout.js";

test("hosts in trouble lead every order, and unknown values end it", () => {
  const hosts = [
    { name: "a", state: "up", value: null, outlier: 0 },
    { name: "b", state: "up", value: 5, outlier: 2 },
    { name: "c", state: "up", value: -1, outlier: 9 },
    { name: "d", state: "stale", value: 1, outlier: 0 },
    { name: "e", state: "down", value: null, outlier: 0 },
  ];
  const names = orders.map(({ rank }) =>
    sortHosts(hosts, rank)
      .map(({ name }) => name)
      .join(""),
  );
  assert.deepEqual(names, ["edcab", "edabc", "edbca", "edcba"]);
});

test("over a past range, hosts are as they were then", () => {
  const columns = { name: ["a", "b", "c"], state: ["down", "up", "up"], heard: [900, 990, 990], location: [] };
  const cluster = { reachable: true, hosts: { ...columns, value: [null, 9, 1] } };
  const outages = [
    { host: "b", start: 50, end: null },
    { host: "c", start: 10, end: 20 },
  ];
  const matrix = {
    hosts: ["a", "b", "c", "gone"],
    outlier: [],
    outages,
    values: [
      [2, 4],
      [1, null],
      [5, 5],
      [8, 8],
    ],
  };
  const order = (past) =>
    sortHosts(joinHosts(cluster, matrix, past), orders[2].rank).map((h) => `${h.name} ${h.state} ${h.value}`);
  assert.deepEqual(order(true), ["b down 1", "c up 5", "gone up 8", "a up 3"]);
  assert.deepEqual(order(false), ["a down null", "b up 9", "c up 1", "gone retired null"]);
});

test("the rest of a stack is their sum, and unknown where they all are", () => {
  const { largest, rest } = splitLargest([{ values: [1, null] }, { values: [9, 9] }, { values: [2, null] }], 1);
  assert.deepEqual([largest, rest], [[{ values: [9, 9] }], [3, null]]);
});

test("one runaway does not wash out the heatmap, nor vanish in a shared row", () => {
  const hosts = Array.from({ length: 1000 }, (_, i) => ({ values: [i === 503 ? 1e6 : i % 10] }));
  const { low, high, clipped } = heatScale(hosts.map(({ values }) => values));
  assert.ok(low === 0 && high >= 9 && high < 20 && clipped);
  assert.equal(hostInRow(hosts, 100, 50, 0), hosts[503]);
  assert.deepEqual(heatScale([[null], []]), { low: 0, high: 1, clipped: false });
});

test("racks are in natural order, and the default location is no rack", () => {
  const racks = (...locations) => racksOf(locations.map((location) => ({ location })));
  const mixed = racks("10,0,0", "", "9,10,0", "9,2,0");
  assert.deepEqual(
    mixed.map(({ label }) => label),
    ["Rack 9", "Rack 10", "No rack"],
  );
  assert.equal(mixed[0].hosts[0].location, "9,2,0");
  assert.deepEqual(
    racks("0,0,0", "").map(({ label }) => label),
    [""],
  );
});

test("every host gets a square of its own within the map", () => {
  for (const [count, perRack] of [
    [1, 1],
    [160, 40],
    [2000, 1],
    [20000, 40],
    [20000, 20000],
  ]) {
    const hosts = Array.from({ length: count }, (_, i) => ({ location: `${Math.floor(i / perRack)},${i + 1},0` }));
    const { cells, pitch, height } = layOutMap(racksOf(hosts), 400, 260);
    assert.equal(new Set(cells.map(({ x, y }) => `${x} ${y}`)).size, count);
    assert.ok(cells.every(({ x, y }) => x + pitch <= 400 && y + pitch <= height));
    assert.ok(height < 8000, `${count} hosts, ${perRack} a rack: ${height} pixels is too high for a canvas`);
  }
});

test("virtual rows are found by position", () => {
  const { rows, height } = layOutRows([{ heading: "g", items: [1, 2, 3] }], 2, 100);
  assert.deepEqual([rows.map(({ top }) => top), height], [[0, 40, 152], 252]);
  assert.deepEqual(
    [-5, 28, 139, 140, 252].map((y) => rowAt(rows, y)),
    [0, 1, 1, 2, 3],
  );
});

test("a host adds to a stack for the part of a row in which it ran", () => {
  const matrix = { complete: 3, presence: { a: [1, 0.25, 0, 1] } };
  assert.deepEqual(asAddend({ name: "a", values: [8, 8, null, 8] }, matrix), [8, 2, null, null]);
  assert.deepEqual(asAddend({ name: "b", values: [8, 8, 8, 8] }, matrix), [8, 8, 8, null]);
});
