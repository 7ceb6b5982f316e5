import assert from "node:assert/strict";
import { test } from "node:test";
import { mergeFields } from "../static/pages/events/merge.js";

test("two people's changes are joined, and neither is dropped", () => {
  const base = { mine: "a", theirs: "a", both: "a", alike: "a" };
  const { merged, clashes } = mergeFields(
    base,
    { ...base, mine: "m", both: "m", alike: "b" },
    { ...base, theirs: "t", both: "", alike: "b" },
  );
  assert.deepEqual(merged, { mine: "m", theirs: "t", both: "m", alike: "b" });
  assert.deepEqual(clashes, { both: "" });
});
