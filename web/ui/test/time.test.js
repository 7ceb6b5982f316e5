import assert from "node:assert/strict";
import { test } from "node:test";
import cases from "../../param/testdata/times.json" with { type: "json" };
import { timeTicks } from "../static/chart/ticks.js";
import { parseLength, parseTime } from "../static/lib/calendar.js";
import { pageOf, readQuery, toQuery } from "../static/lib/query.js";
import { moveParams, readRange, typedParams } from "../static/lib/range.js";
import { spanText } from "../static/lib/time-text.js";

const at = (iso) => Date.parse(iso) / 1000;
const now = at("2027-06-15T12:00Z");

// web/param/param_test.go runs the same cases.
test("times mean what they do to gmetad", () => {
  for (const [text, time] of Object.entries(cases.times)) {
    assert.equal(parseTime(text, at(cases.now), cases.zone), time && at(time), text);
  }
  for (const [text, seconds] of Object.entries(cases.lengths)) assert.equal(parseLength(text), seconds, text);
});

test("a typed range makes a link that means the same in every zone, on any day", () => {
  const link = (cs, ce) => String(toQuery(typedParams({ cs, ce }, readRange(toQuery({ cs, ce }), now, "Asia/Tokyo"))));
  assert.equal(link("15:30", "16:00"), `cs=${at("2027-06-15T06:30Z")}&ce=${at("2027-06-15T07:00Z")}`);
  assert.equal(link("-1.5h", "-1h"), "cs=-1.5h&ce=-1h");
  assert.equal(link("15 Jun 2027", ""), `cs=${at("2027-06-14T15:00Z")}`);
});

test("a range is live only if it reaches the present or is relative to it", () => {
  const range = (search) => {
    const { start, end, live, problem } = readRange(readQuery(search), now, "UTC");
    return problem ?? [start - now, end - now, live];
  };
  assert.deepEqual(range("r=month&cs=&ce="), [-28 * 86400, 0, true]);
  assert.deepEqual(range("r=nonsense"), [-3600, 0, true]);
  assert.deepEqual(range("r=90m"), [-5400, 0, true]);
  assert.match(range("cs=1530"), /at most 20 years/);
  assert.deepEqual(range("r=job&jr=-500"), [-500, 0, true]);
  assert.deepEqual(range(`r=2hr&ce=${now - 100}`), [-7300, -100, false]);
  assert.deepEqual(range("cs=-3h&ce=-1h"), [-10800, -3600, true]);
  assert.match(range("cs=5&ce=5"), /start before/);
  assert.match(range("cs=-99999999999999 years"), /not a time/);
});

test("moving a range stops at the present", () => {
  const hour = { start: now - 5400, end: now - 1800 };
  assert.equal(moveParams(hour, { shift: -0.5 }, now).cs, now - 7200);
  assert.equal(moveParams(hour, { shift: 1 }, now).r, "hour");
  assert.equal(moveParams(hour, { scale: 3 }, now).cs, "-10800s");
});

test("ganglia-web's addresses pick the same pages", () => {
  const pages = {
    "c=a&h=&tab=m": "cluster",
    "c=a&h=b": "host",
    "G=g&c=a": "child",
    "tab=v&c=a": "views",
    "c=": "grid",
  };
  for (const [search, page] of Object.entries(pages)) assert.equal(pageOf(readQuery(search)), page, search);
  assert.equal(String(readQuery("dg=1&hreg[]=a&hreg[1]=b")), "hreg=a&hreg=b&page=explore&split=series");
});

test("ticks follow the zone's clock through a change to summer time", () => {
  const range = { start: at("2027-03-27T23:00Z"), end: at("2027-03-28T03:00Z") };
  const ticks = timeTicks(range, 300, "Europe/Berlin");
  assert.deepEqual(
    ticks.map(({ label }) => label),
    ["28 Mar", "01:00", "03:00", "04:00", "05:00"],
  );
  assert.deepEqual(
    ticks.map((tick) => (tick.at - range.start) / 3600),
    [0, 1, 2, 3, 4],
  );
  const year = timeTicks({ start: now - 364 * 86400, end: now }, 250, "Asia/Kolkata");
  assert.deepEqual(
    year.map(({ label }) => label),
    ["Jul", "Oct", "2027", "Apr"],
  );
});

test("a span names a day wherever it could be mistaken", () => {
  const text = (start, end) => spanText(at(start), at(end), { now, zone: "UTC" });
  assert.equal(text("2027-06-15T09:00Z", "2027-06-15T10:00Z"), "09:00 – 10:00");
  assert.equal(text("2027-06-14T23:00Z", "2027-06-15T01:00Z"), "14 Jun 23:00 – 15 Jun 01:00");
  assert.equal(text("2026-06-15T09:00Z", "2026-06-15T09:01Z"), "15 Jun 2026 09:00:00 – 09:01:00");
});
