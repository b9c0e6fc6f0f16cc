/** The browser's storage, which may be full, or refused in a sandboxed frame. */

const PREFIX = "jupyseg:";

/** @template T @param {() => T} use @param {T} otherwise */
function attempt(use, otherwise) {
  try {
    return use();
  } catch {
    return otherwise;
  }
}

/** @param {string} key @returns {unknown} Null if there is no such entry. */
export const readStored = (key) => attempt(() => JSON.parse(localStorage.getItem(PREFIX + key) ?? "null"), null);

/** Null removes the entry. Returns whether it worked. @param {string} key @param {unknown} value */
export const store = (key, value) =>
  attempt(() => {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  }, false);

/** @param {string} start */
export const keysStarting = (start) =>
  attempt(() => Object.keys(localStorage), [])
    .filter((key) => key.startsWith(PREFIX + start))
    .map((key) => key.slice(PREFIX.length))
    .sort();
