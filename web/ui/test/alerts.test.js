import assert from "node:assert/strict";
import { test } from "node:test";
import { readHosts } from "../static/lib/hosts.js";
import { foldHosts, groupAlerts, maintenanceIn, nameInWords, splitCondition } from "../static/pages/alerts/model.js";

// Browsers have this, and Node.js only from version 21.
Map.groupBy ??= (items, keyOf) =>
  items.reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map());

test("a host list names its hosts and no others", () => {
  assert.equal(foldHosts(["n02", "n01", "gpu3", "n03", "n20", "head"]), "gpu3,head,n[01-03,20]");
  assert.equal(foldHosts(["n9.a1.org", "n10.a1.org", "10.0.0.1", "10.0.0.2"]), "10.0.0.1,10.0.0.2,n[9-10].a1.org");
  const names = ["n1", "n01", "n2", "n002", "n099", "n100", "r1n1", "r1n2", "r2n1", "n3-ib", "n4-ib", "n"];
  const list = readHosts(foldHosts(names), names);
  assert.deepEqual(names.filter(list.test), names);
  assert.deepEqual(["n02", "n3", "n99", "r2n2", "n001"].filter(list.test), []);
});

test("alerts of one cause are one row, and in history one for each outage", () => {
  const alert = (host, since, more) => ({
    id: host,
    since,
    labels: { alertname: "GanglionHostDown", cluster: "a", host, ...more },
    annotations: { summary: `${host} is down` },
    cause: { kind: "host" },
  });
  const alerts = [alert("n2", 1010), alert("n1", 1000), alert("n3", 5000), alert("db", 10, { severity: "page" })];
  const titles = (options) => groupAlerts(alerts, options).map(({ title }) => title);
  assert.deepEqual(titles(), ["db is down", "3 hosts down"]);
  assert.deepEqual(titles({ outages: true }), ["n3 is down", "2 hosts down", "db is down"]);
});

test("names read as words", () => {
  const names = ["GanglionGPUTooHot", "GanglionInfiniBandLinkDown", "GanglionOOMKill", "load_one high"];
  assert.deepEqual(names.map(nameInWords), ["GPU too hot", "InfiniBand link down", "OOM kill", "load_one high"]);
});

test("a condition is split into a graph and a limit", () => {
  assert.deepEqual(splitCondition('a{b="x or y"} / (c > 0) >= 0.9\n'), {
    watched: 'a{b="x or y"} / (c > 0)',
    limit: 0.9,
    below: false,
  });
  assert.deepEqual(splitCondition("a < 1e+06"), { watched: "a", limit: 1e6, below: true });
  assert.deepEqual(splitCondition("a == 0"), { watched: "a", limit: 0, below: true });
  for (const [expr, watched] of Object.entries({
    "(a > 1)": "a",
    "a > 1 and b > 2": "a",
    "a > 1 or b > 2": "a",
    "a >= 1 or (b >= 1 unless on (host) a)": "a or b",
  }))
    assert.deepEqual(splitCondition(expr), { watched, limit: 1, below: false });
  for (const expr of ["a > b", "a > 1 > 0", "a != 0", "absent(a) or b > 1", "a > bool 1"])
    assert.deepEqual(splitCondition(expr), { watched: expr });
});

test("maintenance is found by a host's short name, in any case", () => {
  const windows = [{ cluster: "A", hosts: ["N1"] }, { cluster: "b" }, { hosts: ["n2"] }];
  assert.deepEqual(["n1.example.org", "n2", "n10"].map(maintenanceIn(windows, "a")), [[windows[0]], [windows[2]], []]);
});
