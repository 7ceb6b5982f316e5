import assert from "node:assert/strict";
import { test } from "node:test";
import cases from "../../../internal/units/testdata/units.json" with { type: "json" };
import { formatDuration } from "../static/lib/time-text.js";
import { formatValue, plural } from "../static/lib/units.js";

// internal/units/units_test.go runs the same cases.
test("values read as they do in gmetad's images", () => {
  for (const { value, units, text } of cases) assert.equal(formatValue(value, units), text);
  assert.deepEqual([formatValue(null, "B"), formatValue(NaN)], ["–", "–"]);
});

test("durations keep at most two units and never round up", () => {
  assert.deepEqual([-5, 59, 60, 100, 3599, 3900, 86399, 100000, 4e6].map(formatDuration), [
    ...["0 s", "59 s", "1 min", "1 min 40 s", "59 min"],
    ...["1 h 5 min", "23 h", "1 d 3 h", "46 d"],
  ]);
  assert.deepEqual([plural(1, "host"), plural(20000, "host")], ["1 host", "20,000 hosts"]);
});
