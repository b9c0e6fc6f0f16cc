/** Starting over, which first says what it will clear. */

/** @import { App } from "./app.js" */
import { box, button, counted, el, live, when } from "./dom.js";

/** @param {App} app */
function consequences({ state, names }) {
  if (!state) return "";
  const { marked, done, masked, pinned, count } = state;
  /** @param {number[]} images */
  const which = (images) => (images.length === 1 ? names[images[0]] : counted(images.length, "image"));
  const parts = [
    marked.length && (count > 1 ? `the marks on ${which(marked)}` : "the marks on this image"),
    pinned.length && "the edits to the objects",
    done.length && `the done labels of ${which(done)}`,
    masked.length && (count > 1 ? `the region of ${which(masked)}` : "the region"),
    state.guess && !state.hasStartingGuess && (state.guess === "model" ? "the loaded model" : "the first guess"),
    state.trained && "the trained network",
  ].filter((part) => typeof part === "string");
  const clears = parts.length ? `This clears ${new Intl.ListFormat("en-GB").format(parts)}.` : "Nothing is marked.";
  const seeds = state.hasStartingSeeds ? " The seeds that the widget started with come back." : "";
  const mask = state.hasStartingMask ? " The mask that it started with comes back." : "";
  return `${clears}${seeds}${mask} It can be undone.`;
}

/** @param {App} app @param {HTMLElement} root */
export function startOverDialog(app, root) {
  function close() {
    root.focus({ preventScroll: true });
    app.set({ confirming: false });
  }
  const cancel = button(app, { label: "Cancel", click: close });
  const confirm = button(app, {
    label: "Clear and start over",
    click() {
      close();
      app.act({ type: "start_over" });
    },
  });
  const card = el(
    "div",
    { role: "alertdialog", "aria-label": "Start over?" },
    el("strong", {}, "Start over?"),
    live(app, "words", () => consequences(app)),
    box("group", cancel, confirm),
  );
  const dialog = when(app, () => app.confirming, box("confirm", card));
  app.watch(
    () => app.confirming,
    (open) => open && cancel.focus({ preventScroll: true }),
  );
  return dialog;
}
