import assert from "node:assert/strict";
import { test } from "node:test";
import { latestOf, layersOf, loneIndexes, seriesAt } from "../static/chart/layers.js";
import { hiddenBy, selectionOf, selectionParams } from "../static/chart/selection.js";
import { valueAxis } from "../static/chart/ticks.js";
import { concerns, foldEvents } from "../static/graphs/events.js";
import { toQuery } from "../static/lib/query.js";

const stack = (label, ...values) => ({ label, type: "stack", values });

test("a stack leaves out what is unknown, and has a gap only where everything is", () => {
  const layers = layersOf([
    { label: "limit", values: [9, 9, 9, 9] },
    stack("a", 1, null, null, -1),
    stack("b", 2, 5, null, -2),
  ]);
  assert.deepEqual(
    layers.map(({ series, heights }) => [series.label, ...heights]),
    [
      ["b", 3, 5, null, -3],
      ["a", 1, 0, null, -1],
      ["limit", 9, 9, 9, 9],
    ],
  );
  assert.deepEqual(
    [0.9, 1.1, 8].map((y) => seriesAt(layers, 0, y).label),
    ["a", "b", "limit"],
  );
});

test("hidden series survive the address, in its shorter form", () => {
  const labels = ["a", "b", "c & d"];
  for (const [hidden, search] of [
    [["b"], "hide.cpu=b"],
    [["a", "b"], "only.cpu=c+%26+d"],
    [[], ""],
  ]) {
    const query = toQuery(selectionParams(new Set(hidden), labels, "cpu"));
    assert.equal(String(query), search);
    assert.deepEqual([...hiddenBy(selectionOf(query, "cpu"), labels)], hidden);
    assert.equal(hiddenBy(selectionOf(query, ""), labels).size, 0);
  }
});

test("values that a line would hide get dots", () => {
  assert.deepEqual(loneIndexes([1, null, 0, null, 2, 3]), [0, 2]);
  assert.deepEqual(loneIndexes([...Array(238).fill(null), 1, 2]), [238, 239]);
});

test("a series that has stopped has no latest value", () => {
  assert.equal(latestOf({ values: [1, 0, null, null] }, 30), 0);
  assert.equal(latestOf({ values: [1, null, null, null] }, 30), null);
  assert.equal(latestOf({ values: [1, null, null, null], pending: 3 }, 30), 1);
});

test("axes include zero and are round in the unit shown", () => {
  const labels = (low, high, units, fixed) =>
    valueAxis({ low, high, ...fixed }, units, 4).ticks.map(({ label }) => label);
  assert.deepEqual(labels(3e9, 3.1e9, "B"), ["0", "1 GiB", "2 GiB", "3 GiB"]);
  assert.deepEqual(labels(-0.1, 0.3, ""), ["-0.1", "0", "0.1", "0.2", "0.3"]);
  assert.deepEqual(labels(0, 101, "%", { max: 100 }), ["0", "25%", "50%", "75%", "100%"]);
  assert.deepEqual(labels(0, 0, ""), labels(Infinity, -Infinity, ""));
  for (const high of [5e-324, 1e-300, 1.7e308]) assert.ok(labels(0, high, "").length <= 6, String(high));
});

test("hosts that fail together are one event", () => {
  const down = (host, start, end, cluster = "a") => ({ kind: "down", cluster, host, start, end, summary: host });
  const folded = foldEvents([
    down("n2", 60, 900),
    down("n1", 0, 500),
    down("n3", 70, null),
    down("m", 80, 500, "b"),
    down("n4", 400, 500),
  ]);
  assert.deepEqual(
    folded.map(({ summary, start, end }) => [summary, start, end]),
    [
      ["2 hosts went down", 0, 900],
      ["n3", 70, null],
      ["m", 80, 500],
      ["n4", 400, 500],
    ],
  );
});

test("an aggregate shows only the events of its hosts", () => {
  const graph = { series: [{ cluster: "a", host: "oss1" }, { label: "Total" }] };
  const events = [{}, { host_regex: "^OSS" }, { host_regex: "web" }, { cluster: "b" }, { cluster: "a", host: "oss10" }];
  assert.deepEqual(
    events.map((event) => concerns(event, graph)),
    [true, true, false, false, false],
  );
});
