/** Keeping the keyboard in the widget. */

/** @import { App } from "./app.js" */

/** @param {App} app @param {HTMLElement} root */
export function keepFocus(app, root) {
  /** @type {HTMLElement | null} */
  let last = null;
  const usable = () => last?.checkVisibility({ visibilityProperty: true }) && !last.matches(":disabled");
  // A control that is removed, hidden or disabled hands the keyboard to the page, where the next key edits cells.
  function rescue() {
    if (last && last !== root && !usable()) root.focus({ preventScroll: true });
  }
  root.addEventListener("focusin", (event) => {
    last = /** @type {HTMLElement} */ (event.target);
  });
  root.addEventListener("focusout", ({ target, relatedTarget }) => {
    if (relatedTarget) last = null;
    queueMicrotask(() => {
      if (last === target && usable()) last = null;
      rescue();
    });
  });
  root.addEventListener("toggle", rescue, true);
  app.watch(rescue, () => {});
  // A click leaves the keyboard with the widget rather than the button, so that Space still pans.
  root.addEventListener("mousedown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.closest("input, select, label, .jsg-text")) return;
    event.preventDefault();
    /** @type {HTMLElement} */ (target.closest("[data-keys]") ?? root).focus({ preventScroll: true });
  });
}
