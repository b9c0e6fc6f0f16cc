/** The card for overlay style, channels and contrast. None of it reaches the engine. */

/** @import { App } from "./app.js" */
import { channels } from "./channels.js";
import { box, button, el, field, live, popover, slider } from "./dom.js";

/** @param {App} app */
export function display(app) {
  const styles = ["Filled", "Outlined"].map((label, i) =>
    button(app, {
      label,
      click: () => app.set({ outlined: !!i, mode: "labels" }),
      pressed: () => app.outlined === !!i,
    }),
  );
  const opacity = slider(app, {
    label: "Opacity",
    range: [0, 1, 0.05],
    get: () => app.opacity,
    set: (value) => app.set({ opacity: value }),
  });
  const { card, element } = popover(app, {
    label: "Display",
    icon: "display",
    tip: "Overlay style, channels and contrast",
  });
  card.append(
    field("Overlay", box("switch", ...styles)),
    field("Opacity", opacity),
    el("hr"),
    ...channels(app, () => card.matches(":popover-open")),
    el("hr"),
    live(app, "note", () => app.image?.reading ?? ""),
  );
  return element;
}
