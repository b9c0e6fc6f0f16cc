/** Strokes that the kernel has not acknowledged wait in the browser's storage, and a later view applies them. */

/** @import { App } from "./app.js" */
import { keysStarting, readStored, store } from "./storage.js";

/** As in jupyseg/session/actions.py. */
const RECOVERABLE = ["brush", "airbrush", "polygon", "region", "cancel", "undo", "redo"];

/** @param {App} app */
export function keepUnsentStrokes(app) {
  const { link } = app;
  const prefix = () => app.state?.project.id && `unsent:${app.state.project.id}:`;
  let held = false;

  function keep() {
    const actions = link.pending
      .map((action, i) => /** @type {const} */ ([link.acknowledged + i + 1, action]))
      .filter(([, { type }]) => RECOVERABLE.includes(type));
    const any = actions.some(([, action]) => action.points);
    if (!prefix() || !(any || held)) return;
    // By key, since the next call may list its images in another order.
    const pictures = Object.fromEntries(actions.map(([, { image }]) => [image, app.pictures.get(Number(image))]));
    held = any;
    app.unsentKept = store(prefix() + link.client, any ? { client: link.client, actions, pictures } : null);
  }

  /** Each stays in storage until the kernel has acknowledged it. @param {string} key */
  function recover(key) {
    const action = { .../** @type {object} */ (readStored(key)), type: "recover" };
    app.act(action);
    app.watch(
      () => link.pending.includes(action) || app.state?.project.failed,
      (waiting) => waiting || store(key, null),
    );
  }

  // Not at each move of a drag, which must stay quick.
  app.watch(
    () => app.drawing || [link.acknowledged, link.pending.length],
    () => app.drawing || keep(),
  );
  window.addEventListener("pagehide", keep, { signal: app.signal });
  app.signal.addEventListener("abort", keep);
  app.watch(prefix, (start) => start && queueMicrotask(() => keysStarting(start).forEach(recover)));
}
