// The one place that binds the vendored view libraries together.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";

/** @typedef {import("../vendor/preact.js").ComponentChildren} Children */

export const html = htm.bind(h);

/**
 * A length for a style object.
 * @param {number} pixels
 */
export const px = (pixels) => `${pixels}px`;
