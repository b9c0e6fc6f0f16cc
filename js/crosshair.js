/** The lines at which the other two planes cut a pane. */

/** @import { App } from "./app.js" */
/** @import { Pane } from "./pane.js" */
import { box, when } from "./dom.js";

/** @param {App} app @param {Pane} pane */
export function crosshair(app, pane) {
  const element = box("crosshair");
  app.watch(
    () => app.shown.length > 1 && pane.viewport.pointOf(pane.pixelOf(app.position)),
    (point) => point && element.style.setProperty("translate", `${Math.round(point[0])}px ${Math.round(point[1])}px`),
  );
  return when(app, () => app.shown.length > 1, element);
}
