import assert from "node:assert/strict";
import { test } from "node:test";
import { runs, shortName, spanAt, worstOf } from "../static/pages/health/model.js";

const span = (start, end, state, more) => ({ start, end, state, ...more });
const outline = (spans) => spans.map(({ start, end, state }) => `${start}-${end} ${state}`);

test("the pointer snaps to an outage that is too short to point at", () => {
  const spans = [span(0, 1000, "ok"), span(1000, 1001, "unavailable"), span(1001, 5000, "degraded")];
  assert.equal(spanAt(spans, 990, 20).state, "unavailable");
  assert.equal(spanAt(spans, 1010, 20).state, "unavailable");
  assert.equal(spanAt(spans, 900, 20).state, "ok");
  assert.equal(spanAt(spans, 6000, 20), undefined);
});

test("runs join only neighbours that touch", () => {
  const spans = [span(0, 1, "ok"), span(1, 2, "ok"), span(3, 4, "ok"), span(4, 5, "split")];
  assert.deepEqual(outline(runs(spans, ({ state }) => state)), ["0-2 ok", "3-4 ok", "4-5 split"]);
  assert.equal(spans[0].end, 1);
});

test("the worst of several lanes", () => {
  const worst = worstOf([
    [span(0, 10, "ok", { can_lose: 2 }), span(10, 30, "degraded", { elections: 1 })],
    [span(5, 20, "ok", { can_lose: 1 }), span(20, 25, "unavailable"), span(40, 50, "unknown")],
  ]);
  assert.deepEqual(outline(worst), [
    "0-5 ok",
    "5-10 ok",
    "10-20 degraded",
    "20-25 unavailable",
    "25-30 degraded",
    "40-50 unknown",
  ]);
  assert.equal(worst[1].can_lose, 1);
  assert.deepEqual(
    worst.map(({ elections }) => elections),
    [0, 0, 1, 0, 0, 0],
  );
});

test("short names keep addresses and members whole", () => {
  assert.deepEqual(["n1.example.org", "192.0.2.1", "n1.example.org@b"].map(shortName), ["n1", "192.0.2.1", "n1@b"]);
});
