/** The top row: tools on the left, ways of seeing on the right. */

/** @import { App, Tool } from "./app.js" */
import { LARGEST_RADIUS } from "./app.js";
import { display } from "./display.js";
import { box, button, el, group, live, slider, when } from "./dom.js";
import { files } from "./files.js";
import { undo } from "./tools.js";
import { clamp } from "./viewport.js";

/** @type {{ tool: Tool, key: string, label: string, tip?: string }[]} */
export const TOOLS = [
  { tool: "brush", key: "B", label: "Brush" },
  { tool: "airbrush", key: "A", label: "Airbrush", tip: "marks a scatter of pixels" },
  { tool: "eraser", key: "E", label: "Eraser" },
  { tool: "polygon", key: "G", label: "Polygon", tip: "click the corners, then the first one again" },
  { tool: "rectangle", key: "R", label: "Rectangle" },
  { tool: "accept", key: "W", label: "Accept region", tip: "click a predicted region to turn it into marks" },
  { tool: "select", key: "V", label: "Select", tip: "click an object, or drag a box around it" },
  { tool: "region", key: "M", label: "Mask", tip: "draw the region to segment and measure" },
  { tool: "pan", key: "H", label: "Pan", tip: "or hold Space" },
];

/** The radius that one step makes larger (1) or smaller (-1). @param {number} radius @param {number} by */
export const resized = (radius, by) => clamp(radius + by * Math.max(1, Math.round(radius / 5)), 0, LARGEST_RADIUS);

/** The slider's stops. */
const RADII = [0];
while (RADII[RADII.length - 1] < LARGEST_RADIUS) RADII.push(resized(RADII[RADII.length - 1], 1));

/** @param {HTMLElement} root */
export function toggleFullscreen(root) {
  if (root.matches(":fullscreen")) document.exitFullscreen();
  else if (document.fullscreenEnabled) root.requestFullscreen();
}

/** @param {App} app @param {"undo" | "redo"} type @param {string} label @param {string} keys */
function historyButton(app, type, label, keys) {
  const element = button(app, {
    label,
    icon: type,
    click: () => (type === "undo" ? undo(app) : app.act({ type })),
    enabled: () =>
      !!app.state?.[type] || (type === "undo" && (!!app.draft || app.link.pending.some(({ gesture }) => gesture))),
  });
  app.watch(
    () => [label, app.state?.[type], `(${keys})`].filter(Boolean).join(" "),
    (tip) => element.setAttribute("title", tip),
  );
  return element;
}

/** @param {App} app @param {HTMLElement} root */
export function toolbar(app, root) {
  const tools = TOOLS.map(({ tool, key, label, tip }) =>
    button(app, {
      label,
      icon: tool,
      tip: `${label} (${key})${tip ? `: ${tip}` : ""}`,
      click: () => app.set({ tool, draft: null }),
      pressed: () => app.tool === tool,
    }),
  );
  const width = () => `${2 * app.radius + 1} px`;
  const input = slider(app, {
    label: "Brush size",
    range: [0, RADII.length - 1, 1],
    get: () => RADII.findLastIndex((radius) => radius <= app.radius),
    set: (stop) => app.set({ radius: RADII[stop] }),
  });
  app.watch(width, (text) => input.setAttribute("aria-valuetext", text));
  const size = group("Size", input, live(app, "size", width));
  // It keeps its room, so that choosing a tool does not move the image.
  app.watch(
    () => (app.brushing ? "" : "hidden"),
    (visibility) => size.style.setProperty("visibility", visibility),
  );
  const views = [
    button(app, {
      label: "Overlay",
      icon: "eye",
      tip: "Show the overlay (S)",
      click: () => app.set({ overlay: !app.overlay }),
      pressed: () => app.overlay,
    }),
    button(app, {
      label: "Probability",
      icon: "probability",
      tip: "Probability of the selected class (P)",
      click: () => app.toggleMode("probability"),
      pressed: () => app.mode === "probability",
    }),
    button(app, {
      label: "Uncertainty",
      icon: "uncertainty",
      tip: "Uncertainty (U)",
      click: () => app.toggleMode("uncertainty"),
      pressed: () => app.mode === "uncertainty",
    }),
    button(app, {
      label: "Jump to doubt",
      icon: "doubt",
      tip: "Jump to the most doubtful region (J)",
      click: () => app.jumpToDoubt(),
    }),
    display(app),
  ];
  const frame = [
    button(app, { label: "Fit", icon: "fit", tip: "Fit the image (F)", click: () => app.fit() }),
    when(
      app,
      () => document.fullscreenEnabled,
      button(app, {
        label: "Full screen",
        icon: "fullscreen",
        tip: "Full screen (Shift+F)",
        click: () => toggleFullscreen(root),
      }),
    ),
    files(app),
    button(app, {
      label: "Help",
      icon: "help",
      tip: "Keys (?)",
      click: () => app.set({ help: !app.help }),
      pressed: () => app.help,
    }),
  ];
  return el(
    "div",
    { class: "jsg-bar jsg-toolbar" },
    box(
      "side",
      group("Tools", ...tools),
      group(
        "History",
        historyButton(app, "undo", "Undo", "Ctrl+Z"),
        historyButton(app, "redo", "Redo", "Ctrl+Shift+Z"),
      ),
      size,
    ),
    box("side", group("Views", ...views), group("Window", ...frame)),
  );
}
