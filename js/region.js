/** The options of the region tool, which show only while it is chosen. */

/** @import { App } from "./app.js" */
import { box, button, capital, el, group, when } from "./dom.js";

const SHAPES = {
  ellipse: "Drag across it; hold Shift for a circle",
  rectangle: "Drag across it; hold Shift for a square",
  polygon: "Click the corners, or drag around it",
};

const EFFECTS = {
  set: "The next shape becomes the region",
  add: "The next shape is added to the region",
  remove: "The next shape is taken out of the region, as with the right button",
};

/** @param {App} app @param {string} label @param {"regionShape" | "regionEffect"} name @param {Record<string, string>} tips */
function choice(app, label, name, tips) {
  const buttons = Object.entries(tips).map(([value, tip]) =>
    button(app, {
      label: capital(value),
      tip,
      click: () => app.set({ [name]: value, draft: null }),
      pressed: () => app[name] === value,
    }),
  );
  return group(label, box("switch", ...buttons));
}

/** @param {App} app */
export function regionBar(app) {
  const clear = button(app, {
    label: "Clear region",
    tip: "Segment the whole image again",
    click: () => app.image && app.act({ type: "clear_region", image: app.image.index }),
    enabled: () => app.masked,
  });
  const bar = el(
    "div",
    { class: "jsg-bar jsg-region" },
    el("span", {}, "Region"),
    choice(app, "Region's shape", "regionShape", SHAPES),
    choice(app, "Shape's effect", "regionEffect", EFFECTS),
    clear,
  );
  return when(app, () => app.tool === "region", bar);
}
