/** The main stage, and the two beside it that show a volume's other planes. */

/** @import { App } from "./app.js" */
/** @import { Pane } from "./pane.js" */
import { box, live, when } from "./dom.js";
import { PLANES } from "./navigation.js";
import { listenToPointers } from "./pointer.js";
import { stage } from "./stage.js";

/** @param {App} app @param {HTMLElement} root */
export function panes(app, root) {
  /** @param {Pane} pane */
  function build(pane) {
    const element = stage(app, pane);
    listenToPointers(app, pane, root, element);
    const name = live(app, "plane", () => PLANES[pane.axis].label);
    return box(
      "pane",
      element,
      when(app, () => app.shown.length > 1, name),
    );
  }
  const element = box("panes", build(app.panes[0]));
  app.watch(
    () => app.shown.length > 1,
    (linked) => {
      if (linked && element.children.length === 1) element.append(...app.panes.slice(1).map(build));
      element.classList.toggle("jsg-linked", linked);
    },
  );
  return element;
}
