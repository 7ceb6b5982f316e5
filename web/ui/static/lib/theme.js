// Light and dark, and the style sheet's colours for those who draw on a canvas.
import { Store, useStore } from "./store.js";

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemDark.matches ? "dark" : "light");
/** @type {string | null} */
let choice = null;
const chosenTheme = () => choice ?? systemTheme();

/**
 * Storage may be forbidden, as in a frame on another site. A choice then lasts until the page closes.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}
withStorage((storage) => (choice = storage.getItem("ganglion.theme")));

const theme = new Store(chosenTheme());
/** @type {Map<string, string>} */
const resolved = new Map();

/** "light" or "dark". A component that draws with color() calls this, so that it draws again on a change. */
export const useTheme = () => useStore(theme);

function applyTheme() {
  document.documentElement.dataset.theme = chosenTheme();
  resolved.clear();
  theme.set(chosenTheme());
}

export function startTheme() {
  applyTheme();
  systemDark.addEventListener("change", applyTheme);
}

/** Switches theme. Switching back to the system's own follows the system again. */
export function toggleTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  choice = next === systemTheme() ? null : next;
  withStorage((storage) => (choice ? storage.setItem("ganglion.theme", choice) : storage.removeItem("ganglion.theme")));
  applyTheme();
}

/**
 * A colour in CSS, from a token's name such as "--bad" or any CSS colour.
 * @param {string} name
 */
export const cssColor = (name) => (name.startsWith("--") ? `var(${name})` : name);

/**
 * The same colour in a form that a canvas takes.
 * @param {string} name
 * @param {number} [opacity]
 */
export function color(name, opacity = 1) {
  const css = opacity < 1 ? `color-mix(in srgb, ${cssColor(name)} ${opacity * 100}%, transparent)` : cssColor(name);
  let value = resolved.get(css);
  if (!value) {
    const probe = document.head.appendChild(document.createElement("meta"));
    probe.style.color = css;
    value = getComputedStyle(probe).color;
    probe.remove();
    resolved.set(css, value);
  }
  return value;
}

/** The font of text on a canvas. */
export const canvasFont = '11px "Ganglion Inter", system-ui, sans-serif';
