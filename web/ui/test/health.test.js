import assert from "node:assert/strict";
import { test } from "node:test";
import { marginOf, runs, shortName, spanAt, storiesOf, worstOf } from "../static/pages/health/model.js";
import { findingsOf, graphOf, holdingOf, labeller } from "../static/pages/health/reach.js";

// Browsers have this, but Node only from version 21.
Map.groupBy ??= (items, keyOf) =>
  [...items].reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map());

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

test("no story runs across a gap", () => {
  const incident = (start, cluster, kind = "raft") => ({ start, cluster, kind });
  const incidents = [incident(0, "a"), incident(5, "b"), incident(9, "a"), incident(20, "", "gap"), incident(90, "a")];
  const starts = storiesOf([...incidents, incident(99, "", "gap")]).map((story) => story.map(({ start }) => start));
  assert.deepEqual(starts, [[99], [90], [20], [5], [0, 9]]);
});

test("only a group that serves has a margin", () => {
  const margins = ["ok", "degraded", "unavailable", "split", "unknown"].map((state) =>
    marginOf({ state, can_lose: 1 }),
  );
  assert.deepEqual(margins, [1, 1, undefined, undefined, undefined]);
});

const peer = (name, more) => ({ name, state: "up", heard: true, ...more });
const unheard = (name, state = "unknown") => ({ name, state, heard: false });

/** Draws peers on the given sides. Those that are named by an address have no agent. */
function drawn(peers, ...sides) {
  const network = { members: peers, sides: sides.map((members) => ({ members })) };
  const { nodes, links } = graphOf(
    network,
    peers.filter(({ name }) => !name.includes(":")),
  );
  return {
    nodes: nodes.map(({ names, condition }) => `${names.length > 1 ? names.length : names} ${condition}`),
    links: links.map(({ from, to, kind }) => `${from.names[0]} ${kind} ${to.names[0]}`),
    findings: findingsOf(network, nodes),
  };
}

test("what the peers find tells the faults of a member apart", () => {
  const seen = (outcome, other) =>
    drawn([peer("a", { [outcome]: [other.name] }), other], outcome === "silent" ? ["a"] : ["a", other.name]).nodes[1];
  assert.equal(seen("refuses", peer("b", { state: "down" })), "b process_down");
  assert.equal(seen("refuses", unheard("b", "down")), "b process_down");
  assert.equal(seen("answers", peer("b", { state: "down" })), "b hung");
  assert.equal(seen("answers", unheard("b")), "b agent_silent");
  assert.equal(seen("answers", unheard("b:1")), "b:1 no_agent");
  assert.equal(seen("silent", unheard("b", "down")), "b machine_silent");
  assert.equal(seen("silent", unheard("b:1")), "b:1 unreached");
});

test("a member that calls out but cannot be called is a side of its own, with arrows from it", () => {
  const peers = [
    peer("a", { answers: ["b"], silent: ["c"] }),
    peer("b", { answers: ["a"], silent: ["c"] }),
    peer("c", { answers: ["a", "b"] }),
  ];
  const { links, findings } = drawn(peers, ["a", "b"], ["c"]);
  assert.deepEqual(links, ["a open b", "c one-way a", "c one-way b"]);
  assert.equal(findings[1], "One way only: a and b cannot reach c, though the way back works.");
});

test("a cut that a third member bridges is told once", () => {
  const peers = [
    peer("a", { answers: ["b"], silent: ["c"] }),
    peer("b", { answers: ["a", "c"] }),
    peer("c", { answers: ["b"], silent: ["a"] }),
  ];
  assert.deepEqual(drawn(peers, ["a", "b", "c"]).findings, [
    "The network is cut between a and c, but others join them.",
  ]);
});

test("among fifty members, the ends of one broken link stand apart, and fifty sides still fit", () => {
  const names = Array.from({ length: 50 }, (_, i) => `n${i}`);
  const others = (...left) => names.filter((name) => !left.includes(name));
  const peers = names.map((name) => peer(name, { answers: others(name) }));
  peers[7] = peer("n7", { answers: others("n7", "n9"), silent: ["n9"] });
  const { nodes, links } = drawn(peers, names);
  assert.deepEqual(nodes, ["48 up", "n7 up", "n9 up"]);
  assert.equal(links[2], "n9 one-way n7");

  const alone = names.map((name) => peer(name, { silent: others(name) }));
  assert.deepEqual(drawn(alone, ...names.map((name) => [name])).nodes, ["n0 up", "n1 up", "n2 up", "47 up"]);
});

test("labels on the ring keep the part in which names differ", () => {
  const labels = (...names) => names.map(labeller(names));
  assert.deepEqual(labels("kafka-1.example.org", "kafka-2.example.org"), ["kafka-1", "kafka-2"]);
  assert.deepEqual(labels("ip-10-20-130-11-cache.internal", "ip-10-20-131-7-cache.internal"), [
    "…-130-11…",
    "…-131-7…",
  ]);
  assert.deepEqual(labels("zk.east.example.org", "zk.west.example.org"), ["….east…", "….west…"]);
  assert.deepEqual(labels("production-database", "production-database-2"), ["…-database", "…-database-2"]);
});

test("each group has its quorum on the side where most of its voters run", () => {
  const group = (name, ...voters) => ({
    group: name,
    voters: 3,
    members: voters.map((voter) => ({ name: voter, state: voter === "e" ? "down" : "up" })),
  });
  const groups = [group("x", "a", "b", "c"), group("y", "a", "c", "d"), group("z", "a", "d", "e")];
  assert.equal(holdingOf({ members: ["a", "b"], quorum: true }, groups), "Quorum of x");
  assert.equal(holdingOf({ members: ["c", "d", "e"], quorum: false }, groups), "Quorum of y");
  assert.equal(holdingOf({ members: ["a", "b"], quorum: true }, []), "Majority");
});
