import assert from "node:assert/strict";
import { test } from "node:test";
import { formatDuration } from "../static/lib/time-text.js";
import { formatValue, plural } from "../static/lib/units.js";

test("values read naturally in their units", () => {
  for (const [value, units, text] of [
    [1.4 * 2 ** 30, "KB", "1.4 TiB"],
    [1536, "bytes/sec", "1.5 KiB/s"],
    [-2048, "B", "-2 KiB"],
    [0, "KB", "0 B"],
    [1920, "GB", "1.92 TB"],
    [35, "%", "35%"],
    [12000, "%", "12000%"],
    [0.25, "s", "250 ms"],
    [0, "s", "0 s"],
    [90000, "ms", "1.5 min"],
    [2900, "MHz", "2.9 GHz"],
    [12345, "packets/sec", "12.3k packets/s"],
    [3, "/s", "3/s"],
    [999.7, "", "1k"],
    [0.4237, " ", "0.42"],
    [1.5e-7, "", "1.5e-7"],
    [1e30, "", "1.0e+12E"],
    [1, "a\nb", "1 a\nb"],
    [null, "B", "–"],
    [NaN, "", "–"],
  ]) {
    assert.equal(formatValue(value, units), text);
  }
});

test("durations keep at most two units and never round up", () => {
  assert.deepEqual([-5, 59, 60, 100, 3599, 3900, 86399, 100000, 4e6].map(formatDuration), [
    ...["0 s", "59 s", "1 min", "1 min 40 s", "59 min"],
    ...["1 h 5 min", "23 h", "1 d 3 h", "46 d"],
  ]);
  assert.deepEqual([plural(1, "host"), plural(20000, "host")], ["1 host", "20,000 hosts"]);
});
