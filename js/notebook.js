/** What the notebook keeps of a view: its place in the project, and the picture that is saved in the widget's stead. */

/** @import { App } from "./app.js" */
/** @import { Model, PictureReference } from "./protocol" */

/** So long after the last change, the next stroke is unlikely to be under way. */
const REST_MS = 250;
/** Saving waits no longer for the picture, since the kernel may be busy. */
const SAVE_PATIENCE_MS = 1500;

/**
 * After a reload JupyterLab no longer knows which output a display id means, and drops the kernel's updates.
 * @param {App} app @param {Model} model @param {PictureReference} picture
 */
async function mendOutput(app, model, { id, version }) {
  for (const { outputs } of model.widget_manager?.context?.model.cells ?? []) {
    for (let i = 0; outputs && i < outputs.length; i++) {
      const html = () => String(i < outputs.length && outputs.get(i).data["text/html"]);
      if (!html().includes(`class="${id} `) || html().includes(`data-version="${version}"`)) continue;
      const { value: data } = await app.errands.ask({ type: "saved_output", id });
      if (data && html().includes(`class="${id} `)) outputs.set(i, { output_type: "display_data", data, metadata: {} });
    }
  }
}

/** Returns a function that saves the notebook as the given key press would. @param {App} app @param {Model} model @param {HTMLElement} root */
export function keepNotebookUp(app, model, root) {
  let [timer, queue] = [0, Promise.resolve()];
  /** @type {(() => void)[]} */
  const awaitingRest = [];
  const resting = () => app.image && !app.link.busy && !app.drawing && !app.playing && !app.summary?.counting;

  function rest() {
    clearTimeout(timer);
    const done = awaitingRest.splice(0);
    queue = queue.then(async () => {
      if (resting()) {
        app.errands.ask({ type: "rest", image: app.index, zoom: app.panes[0].viewport.place });
        const { value } = await app.errands.ask({ type: "picture", solved: Boolean(app.summary?.shares) });
        if (value) await mendOutput(app, model, /** @type {PictureReference} */ (value));
      }
      for (const resolve of done) resolve();
    });
  }

  app.watch(
    () =>
      resting() && [
        app.state?.revision,
        app.index,
        app.position,
        app.axis,
        app.linked,
        app.display,
        app.panes[0].viewport.place,
      ],
    (changed) => {
      clearTimeout(timer);
      if (changed) timer = setTimeout(rest, awaitingRest.length ? 0 : REST_MS);
    },
  );
  // With no word from a kernel there is nothing to draw on, and the saved picture shows instead.
  app.watch(
    () => app.link.stalled && !app.state,
    (offline) => root.toggleAttribute("data-offline", offline),
  );
  /** From jupyseg/teaching/linked_panes.py and jupyseg/widget/reactivity.py. @type {Parameters<Model["on"]>[1]} */
  const listener = (message) => {
    if ("updated" in message) queue = queue.then(() => mendOutput(app, model, message.updated));
    if (!("rerun" in message) || message.rerun !== app.link.client) return;
    model.set("changed_at", Date.now());
    model.save_changes();
  };
  model.on("msg:custom", listener);
  app.signal.addEventListener("abort", () => model.off("msg:custom", listener));

  /** @param {KeyboardEvent} event */
  return async (event) => {
    await new Promise((resolve) => {
      awaitingRest.push(() => resolve(null));
      setTimeout(resolve, SAVE_PATIENCE_MS);
      if (resting()) rest();
    });
    // From outside the root, under which the host leaves keys alone.
    root.parentElement?.dispatchEvent(new KeyboardEvent("keydown", event));
  };
}
