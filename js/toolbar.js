/** The top row: tools on the left, ways of seeing on the right. */

/** @import { App, Tool } from "./app.js" */
import { LARGEST_RADIUS } from "./app.js";
import { display } from "./display.js";
import { box, button, el, group, live, slider } from "./dom.js";
import { files } from "./files.js";

/** @type {{ tool: Tool, key: string, label: string, tip?: string }[]} */
export const TOOLS = [
  { tool: "brush", key: "B", label: "Brush" },
  { tool: "airbrush", key: "A", label: "Airbrush", tip: "marks a scatter of pixels" },
  { tool: "eraser", key: "E", label: "Eraser" },
  { tool: "polygon", key: "G", label: "Polygon", tip: "click the corners, then the first one again" },
  { tool: "rectangle", key: "R", label: "Rectangle" },
  { tool: "accept", key: "W", label: "Accept region", tip: "click a predicted region to turn it into marks" },
  { tool: "region", key: "M", label: "Mask", tip: "draw the region to segment and measure" },
  { tool: "pan", key: "H", label: "Pan", tip: "or hold Space" },
];

/** @param {HTMLElement} root */
export function toggleFullscreen(root) {
  if (root.matches(":fullscreen")) document.exitFullscreen();
  else root.requestFullscreen();
}

/** @param {App} app @param {"undo" | "redo"} type @param {string} label @param {string} keys */
function historyButton(app, type, label, keys) {
  const element = button(app, {
    label,
    icon: type,
    click: () => app.act({ type }),
    enabled: () => !!app.state?.[type],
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
  // On a logarithmic scale, since small brushes need the finest steps.
  const size = slider(app, {
    label: "Brush size",
    range: [0, Math.log2(LARGEST_RADIUS + 1), 0.01],
    get: () => Math.log2(app.radius + 1),
    set: (value) => app.set({ radius: Math.round(2 ** value) - 1 }),
  });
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
    button(app, {
      label: "Full screen",
      icon: "fullscreen",
      tip: "Full screen (Shift+F)",
      click: () => toggleFullscreen(root),
    }),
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
        "Size",
        size,
        live(app, "size", () => `${2 * app.radius + 1} px`),
      ),
      group(
        "History",
        historyButton(app, "undo", "Undo", "Ctrl+Z"),
        historyButton(app, "redo", "Redo", "Ctrl+Shift+Z"),
      ),
    ),
    box("side", group("Views", ...views), group("Window", ...frame)),
  );
}
