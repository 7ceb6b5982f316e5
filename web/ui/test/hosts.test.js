import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { readHosts } from "../static/lib/hosts.js";

test("the pages tell host lists from patterns as gmetad does", () => {
  const { hosts, cases } = JSON.parse(
    readFileSync(new URL("../../param/testdata/hosts.json", import.meta.url), "utf8"),
  );
  for (const [text, kind, chosen] of cases) {
    const choice = readHosts(text, hosts);
    assert.deepEqual([text, choice?.kind, hosts.filter(choice?.test).join(" ")], [text, kind, chosen]);
  }
  assert.equal(readHosts("n[1-12", hosts), null);
});
