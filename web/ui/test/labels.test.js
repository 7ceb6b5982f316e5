import assert from "node:assert/strict";
import { test } from "node:test";

import { displayName, familyOf, labelText } from "../static/lib/labels.js";
import { everyLabelSet } from "../static/lib/pattern.js";

test("labels read as Prometheus writes them, with the exporter's origin last", () => {
  const name = "vllm%3Arunning;instance=%3A8000;job=llm;model=a=b%20%C3%A9";
  assert.equal(displayName(name), 'vllm:running{model="a=b é", instance=":8000", job="llm"}');
  assert.equal(labelText(name), "model=a=b é");
  assert.equal(familyOf(name), "vllm%3Arunning");
});

test("a name in another form is all name", () => {
  for (const name of ["plain", "a;b", "a;z=1;b=2", "a;b=", "a;b=c d", "a;b=%"]) {
    assert.equal(displayName(name), name);
    assert.equal(familyOf(name), name);
  }
});

test("a pattern takes one name's label sets, of one job if it is given", () => {
  const names = ["a.b", "a.b;job=x", "a.b;c=1;job=x;z=2", "a.b;job=xy", "a.bc;job=x", "axb;job=x"];
  const matching = (/** @type {string} */ pattern) => names.filter((name) => new RegExp(pattern).test(name));
  assert.deepEqual(matching(everyLabelSet("a.b")), names.slice(0, 4));
  assert.deepEqual(matching(everyLabelSet("a.b", ";job=x")), names.slice(1, 3));
});
