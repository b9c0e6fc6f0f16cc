/** @import { Model } from "./protocol" */
import { App } from "./app.js";
import { classBar } from "./classes.js";
import { box, el } from "./dom.js";
import { keepFocus } from "./focus.js";
import { statusBar } from "./footer.js";
import { help, listenToKeys } from "./keys.js";
import { measurementsPanel } from "./measurements.js";
import { messages } from "./messages.js";
import { imageBar, sliceBar, timeBar } from "./navigation.js";
import { keepNotebookUp } from "./notebook.js";
import { objectCard, objectsBar } from "./objects.js";
import { keepUnsentStrokes } from "./outbox.js";
import { panes } from "./panes.js";
import { keepPlaying } from "./playing.js";
import { regionBar } from "./region.js";
import { startOverDialog } from "./restart.js";
import { selectBar } from "./select.js";
import { settingsBar } from "./settings.js";
import { contactSheet } from "./sheet.js";
import { toolbar } from "./toolbar.js";
import { trainingProgress } from "./training.js";

/** @param {{ model: Model, el: HTMLElement }} context */
function render({ model, el: parent }) {
  const teardown = new AbortController();
  const app = new App(model, teardown.signal);
  const root = el("div", {
    class: "jupyseg",
    role: "application",
    "aria-label": "Image annotator",
    tabindex: 0,
    // JupyterLab leaves keys and right clicks alone under these two.
    "data-lm-suppress-shortcuts": "true",
    "data-jp-suppress-context-menu": "true",
  });
  root.append(
    toolbar(app, root),
    classBar(app),
    box(
      "middle",
      box("view", panes(app, root), objectCard(app), messages(app)),
      measurementsPanel(app),
      contactSheet(app),
      help(app),
      startOverDialog(app, root),
    ),
    selectBar(app, root),
    regionBar(app),
    sliceBar(app),
    timeBar(app),
    imageBar(app),
    objectsBar(app), // which may appear at any time, and must not move Next and Done
    trainingProgress(app),
    settingsBar(app),
    statusBar(app),
  );
  listenToKeys(app, root, keepNotebookUp(app, model, root));
  keepFocus(app, root);
  keepUnsentStrokes(app);
  keepPlaying(app);
  // After the main stage's watchers, so that the overlay is painted before this says so.
  app.watch(
    () => app.link.busy,
    (busy) => root.setAttribute("aria-busy", String(busy)),
  );
  parent.append(root);
  app.link.refresh();
  return () => {
    app.link.push();
    teardown.abort();
    root.remove();
  };
}

export default { render };
