// The gestures of everything that is drawn over time, and the one cursor that they all share.
import { clock, useRange, zoomTo } from "../lib/clock.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/dom.js";
import { formatSpan } from "../lib/format.js";
import { moveParams, spanParams } from "../lib/range.js";
import { href, navigate, route, setQuery } from "../lib/router.js";
import { Store } from "../lib/store.js";
import { Tooltip } from "../components/tooltip.js";

/** @import { Children } from "../lib/dom.js" */
/** @import { Params } from "../lib/query.js" */

/** The moment being pointed at, on any graph. */
export const cursor = new Store(/** @type {number | null} */ (null));

/** @typedef {{time: number, x: number, y: number, height: number}} Point x and y are pixels within the surface */

/** A press that moves less than this is a click. */
const dragPixels = 6;
const keySteps = 60;

/**
 * The address of "What changed?" for a span, within the cluster or host of this page unless a scope is given.
 * @param {number} start
 * @param {number} end
 * @param {Params} [scope]
 */
export function changesHref(start, end, scope = { c: route.value.get("c"), h: route.value.get("h") }) {
  return href({ page: "changes", ...scope, ...spanParams(start, end) });
}

/**
 * A transparent layer that fills its positioned parent, whose width is the time range. Pointing moves the shared
 * cursor, dragging zooms, and Shift with a drag asks what changed. The arrow keys, with Shift and Enter, do the same.
 * @param {object} props
 * @param {string} props.label what the drawing beneath shows
 * @param {{start: number, end: number}} [props.range] another than the page's
 * @param {(point: Point) => Children} [props.tooltip]
 * @param {(point: Point) => void} [props.onPick] a click, or Enter
 * @param {boolean} [props.focusable] false in a list of many, where each has a link of its own
 */
export function TimeSurface({ label, range, tooltip, onPick, focusable = true }) {
  const pageRange = useRange();
  const { start, end } = range ?? pageRange;
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const line = useRef(/** @type {HTMLElement | null} */ (null));
  const [point, setPoint] = useState(/** @type {Point | null} */ (null));
  const anchor = useRef(/** @type {Point | null} */ (null));
  const pointing = useRef(false);
  const box = () => /** @type {HTMLElement} */ (ref.current).getBoundingClientRect();
  const percent = (/** @type {number} */ time) => `${((time - start) / (end - start)) * 100}%`;

  // The line moves without a render, since a page may hold a hundred of these.
  useLayoutEffect(() => {
    const place = (/** @type {number | null} */ time) => {
      const element = /** @type {HTMLElement} */ (line.current);
      element.hidden = time === null || time < start || time > end;
      if (time !== null) element.style.left = percent(time);
    };
    place(cursor.value);
    return cursor.subscribe(place);
  }, [start, end]);
  useLayoutEffect(() => () => void (pointing.current && cursor.set(null)), []);

  // A tooltip is fixed to the window, so it would be left behind.
  useLayoutEffect(() => {
    if (!point) return;
    addEventListener("scroll", leave);
    return () => removeEventListener("scroll", leave);
  }, [!point]);

  /** @param {number} x @param {number} y */
  function pointAt(x, y) {
    const { width, height } = box();
    const inside = Math.min(Math.max(x, 0), width);
    const next = { time: start + (inside / width) * (end - start), x: inside, y, height };
    pointing.current = true;
    setPoint(next);
    cursor.set(next.time);
    return next;
  }

  /** @param {PointerEvent} event */
  const follow = (event) => pointAt(event.clientX - box().left, event.clientY - box().top);

  function leave() {
    anchor.current = null;
    if (pointing.current) cursor.set(null);
    pointing.current = false;
    setPoint(null);
  }

  /** @param {Point} to */
  function selection(to) {
    const from = anchor.current;
    if (!from || Math.abs(to.x - from.x) < dragPixels) return null;
    return [Math.min(from.time, to.time), Math.max(from.time, to.time)];
  }

  /** @param {Point} to @param {boolean} askChanges */
  function finish(to, askChanges) {
    const span = selection(to);
    anchor.current = null;
    if (!span) return onPick?.(to);
    leave();
    if (askChanges) navigate(changesHref(span[0], span[1]));
    else zoomTo(span[0], span[1]);
  }

  /** @param {PointerEvent} event */
  function press(event) {
    if (event.button !== 0) return;
    ref.current?.setPointerCapture(event.pointerId);
    anchor.current = follow(event);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { width, height } = box();
    const from = point ?? { time: end, x: width, y: height / 2, height };
    const step = Math.max(width / keySteps, dragPixels + 1);
    const x = { ArrowLeft: from.x - step, ArrowRight: from.x + step, Home: 0, End: width }[event.key];
    const scale = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (x !== undefined) {
      anchor.current = event.shiftKey ? (anchor.current ?? from) : null;
      pointAt(x, from.y);
    } else if (scale) setQuery(moveParams({ start, end }, { scale }, clock.value));
    else if (event.key === "Enter") finish(from, event.shiftKey);
    else if (event.key === "Escape") leave();
    else return;
    event.preventDefault();
  }

  const span = point && selection(point);
  const tip = span
    ? html`<b>${formatSpan(span[0], span[1])}</b><p class="muted">Zooms in. With Shift: what changed?</p>`
    : point && tooltip?.(point);
  return html`<div
    ref=${ref}
    class="time-surface ${onPick ? "pickable" : ""}"
    role=${focusable ? "application" : "img"}
    aria-roledescription="graph"
    aria-label=${label}
    aria-describedby=${focusable ? "graph-keys" : undefined}
    tabindex=${focusable ? 0 : undefined}
    onPointerDown=${press}
    onPointerMove=${follow}
    onPointerUp=${(/** @type {PointerEvent} */ event) => anchor.current && finish(follow(event), event.shiftKey)}
    onPointerLeave=${(/** @type {PointerEvent} */ event) => event.pointerType === "touch" || leave()}
    onPointerCancel=${leave}
    onBlur=${() => ref.current?.matches(":hover") || leave()}
    onKeyDown=${onKey}
  >
    <div ref=${line} class="time-cursor"></div>
    ${span && html`<div class="time-selection" style=${{ left: percent(span[0]), right: `calc(100% - ${percent(span[1])})` }}></div>`}
    ${point && tip && html`<${Tooltip} x=${box().left + point.x} y=${box().top + point.y}>${tip}<//>`}
  </div>`;
}
