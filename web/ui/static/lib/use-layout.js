// Hooks that watch where an element is and how large.
import { useLayoutEffect, useRef, useState } from "./dom.js";

/**
 * A ref to put on an element, and that element's inner width, which is 0 until it is laid out.
 * @returns {[{current: HTMLElement | null}, number]}
 */
export function useWidth() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (ref.current);
    // Waiting a frame keeps a change of height, made in answer to the width, out of the observer's own loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setWidth(element.clientWidth)));
    observer.observe(element);
    setWidth(element.clientWidth);
    return () => observer.disconnect();
  }, []);
  return [ref, width];
}

/**
 * A ref to put on an element, and whether that element is on screen or about to be.
 * @returns {[{current: HTMLElement | null}, boolean]}
 */
export function useNearScreen() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [near, setNear] = useState(false);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (ref.current);
    const observer = new IntersectionObserver((entries) => setNear(Boolean(entries.at(-1)?.isIntersecting)), {
      rootMargin: "400px",
    });
    observer.observe(element);
    // The observer first reports after a paint, and what is in view should be fetched meanwhile.
    const { top, bottom } = element.getBoundingClientRect();
    setNear(bottom > 0 && top < innerHeight);
    return () => observer.disconnect();
  }, []);
  return [ref, near];
}
