import { useEffect, useState } from "./dom.js";

/**
 * Text as it was once typing paused.
 * @param {string} text
 */
export function useDebounced(text, milliseconds = 120) {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), milliseconds);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
