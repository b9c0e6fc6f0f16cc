/** The keyboard, and the help that lists it. */

/** @import { App } from "./app.js" */
import { box, button, el, when } from "./dom.js";
import { toggleFlag, toggleSheet } from "./navigation.js";
import { OBJECT_TOOLS } from "./objects.js";
import { togglePlaying } from "./playing.js";
import { dropProposal, keepProposal, openProposal } from "./select.js";
import { resized, TOOLS, toggleFullscreen } from "./toolbar.js";
import { closePolygon, dropCorner, undo } from "./tools.js";

/** @type {[string, [string, string][]][]} */
const HELP = [
  [
    "Draw",
    [
      ["1 … 9 0", "Choose a class"],
      ["B A E", "Brush, airbrush, eraser"],
      ["G R", "Polygon, rectangle"],
      ["W", "Accept a predicted region"],
      ["V", "Select an object"],
      ["M", "Draw the region to segment"],
      ["X T Q N", "Cut, join, delete, add objects"],
      ["[ ]", "Smaller, larger brush"],
      ["Right-drag", "Erase with any tool"],
      ["Enter", "Close a polygon, keep an object"],
      ["Ctrl+Z Ctrl+Y", "Undo, redo"],
    ],
  ],
  [
    "See",
    [
      ["S", "Show or hide the overlay"],
      ["O", "Outlines"],
      ["P", "Probability of the class"],
      ["U", "Uncertainty"],
      ["J", "Most doubtful region"],
      ["Ctrl+S", "Save the notebook"],
      ["Esc", "Back to the notebook"],
    ],
  ],
  [
    "Move",
    [
      ["Space", "Hold to pan; tap to play"],
      ["Wheel + −", "Zoom"],
      ["F Shift+F", "Fit, full screen"],
      ["↑ ↓", "Slices"],
      ["Z", "Next plane of a volume"],
      ["L Ctrl-click", "Move the crosshair"],
      ["← →", "Images, or time"],
      ["C", "Contact sheet"],
      ["D K", "Mark as done, skip"],
    ],
  ],
];

/** @param {App} app @param {HTMLElement} root @returns {Record<string, () => void>} */
function bindings(app, root) {
  /** @param {number} by */
  const resize = (by) => () => app.set({ radius: resized(app.radius, by) });
  /** In the pane under the pointer. @param {number} by */
  const step = (by) => () => app.showSlice(app.pane.slice + by, app.pane.axis);
  /** @param {number} by */
  const turn = (by) => () => {
    if (app.state?.time) app.showFrame(app.frame + by);
    else if ((app.state?.count ?? 1) > 1) app.stepImage(by);
    else step(by)();
  };
  const digits = [..."1234567890"].map((key, i) => [key, () => app.chooseClass(app.classes[i]?.value ?? app.value)]);
  const tools = TOOLS.map(({ key, tool }) => [key.toLowerCase(), () => app.set({ tool, draft: null })]);
  const edits = OBJECT_TOOLS.map(({ key, tool }) => [
    key.toLowerCase(),
    () => app.counting && app.set({ tool, draft: null }),
  ]);
  const redo = () => app.link.act({ type: "redo" });
  return {
    ...Object.fromEntries([...digits, ...tools, ...edits]),
    "[": resize(-1),
    "]": resize(1),
    " ": () => app.set({ panning: true, tapped: !app.panning && !app.drawing }),
    "ctrl+z": () => undo(app),
    "ctrl+shift+z": redo,
    "ctrl+y": redo,
    enter: () => (app.draft ? closePolygon(app) : keepProposal(app)),
    backspace: () => dropCorner(app),
    s: () => app.set({ overlay: !app.overlay }),
    o: () => app.set({ outlined: !app.outlined, mode: "labels", overlay: true }),
    p: () => app.toggleMode("probability"),
    u: () => app.toggleMode("uncertainty"),
    j: () => app.jumpToDoubt(),
    f: () => app.fit(),
    "shift+f": () => toggleFullscreen(root),
    "+": () => app.zoom(Math.SQRT2),
    "=": () => app.zoom(Math.SQRT2),
    "-": () => app.zoom(Math.SQRT1_2),
    arrowup: step(1),
    arrowdown: step(-1),
    z: () => app.isVolume && app.showPlanes(app.linked ? 0 : [1, 2, null][app.axis]),
    l: () => app.shown.length > 1 && app.set({ tool: "crosshair", draft: null }),
    arrowleft: turn(-1),
    arrowright: turn(1),
    c: () => toggleSheet(app),
    d: () => toggleFlag(app, "done"),
    k: () => toggleFlag(app, "skip"),
    "?": () => app.set({ help: !app.help }),
  };
}

/** @param {KeyboardEvent} event */
function chord(event) {
  // Digits go by position, since some layouts need Shift for them; and AltGr, as for "[", is no Ctrl.
  const key = /^Digit/.test(event.code) && /[^[\]+=?-]/.test(event.key) ? event.code.slice(5) : event.key.toLowerCase();
  const control = event.metaKey || (event.ctrlKey && !event.altKey);
  return `${control ? "ctrl+" : ""}${event.shiftKey && /^[a-z]$/.test(key) ? "shift+" : ""}${key}`;
}

/** Close the nearest thing that is open; failing that, hand the keyboard back. @param {App} app @param {HTMLElement} root */
function backOut(app, root) {
  const card = /** @type {HTMLElement | null} */ (root.querySelector(":popover-open"));
  if (card) {
    card.hidePopover();
    if (!root.matches(":focus-within")) root.focus({ preventScroll: true });
  } else if (app.confirming) {
    root.focus({ preventScroll: true });
    app.set({ confirming: false });
  } else if (app.help) app.set({ help: false });
  else if (app.sheet || app.draft) app.set({ sheet: false, draft: null });
  else if (openProposal(app)) dropProposal(app);
  else {
    root.focus({ preventScroll: true });
    root.blur();
    /** @type {HTMLElement | null} */ (root.closest(".jp-Cell"))?.focus({ preventScroll: true });
  }
}

/** @param {App} app @param {HTMLElement} root @param {(event: KeyboardEvent) => void} saveNotebook */
export function listenToKeys(app, root, saveNotebook) {
  const keys = bindings(app, root);
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const [key, target] = [chord(event), /** @type {Element} */ (event.target)];
    const ownKey =
      target.matches("select, [type=text], [type=number]") ||
      (target.matches("button, [type=color], [type=checkbox]") && [" ", "enter"].includes(key)) ||
      (target.closest("[type=range], [data-keys]") &&
        (key.startsWith("arrow") || (key === " " && !target.matches("input"))));
    if (key === "escape") backOut(app, root);
    else if (key === "ctrl+s") saveNotebook(event);
    else if (key in keys && !ownKey) keys[key]();
    else return;
    event.preventDefault();
  });
  root.addEventListener("keyup", (event) => {
    if (event.key !== " ") return;
    if (app.panning && app.tapped) togglePlaying(app);
    app.set({ panning: false });
  });
  root.addEventListener("focusout", () => app.set({ panning: false }));
}

/** @param {App} app */
export function help(app) {
  const sections = HELP.map(([title, rows]) =>
    el(
      "section",
      {},
      el("strong", {}, title),
      ...rows.map(([keys, meaning]) =>
        box("key", el("span", {}, meaning), ...keys.split(" ").map((key) => (key === "…" ? key : el("kbd", {}, key)))),
      ),
    ),
  );
  const close = button(app, { label: "Close help", icon: "close", click: () => app.set({ help: false }) });
  // With `data-keys`, the arrows and Space are left to the element, which scrolls.
  const attributes = { class: "jsg-help", role: "dialog", "aria-label": "Keys", tabindex: 0, "data-keys": "" };
  const element = when(app, () => app.help, el("div", attributes, ...sections, close));
  app.watch(
    () => app.help,
    (open) => open && element.focus({ preventScroll: true }),
  );
  return element;
}
