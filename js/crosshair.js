/** The lines at which the other two planes cut a pane; or guide lines, since an ellipse starts at a corner of its box. */
/** @import { App } from "./app.js" */
/** @import { Pane } from "./pane.js" */
import { box, when } from "./dom.js";

/** @param {App} app @param {Pane} pane */
export function crosshair(app, pane) {
  const element = box("crosshair");
  function pixel() {
    if (app.shape === "ellipse" && app.pane === pane && app.hover) return app.hover;
    return app.shown.length > 1 && pane.pixelOf(app.position);
  }
  app.watch(
    () => {
      const at = pixel();
      return at && pane.viewport.pointOf(at);
    },
    (point) => point && element.style.setProperty("translate", `${Math.round(point[0])}px ${Math.round(point[1])}px`),
  );
  return when(app, pixel, element);
}
