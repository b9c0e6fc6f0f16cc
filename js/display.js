/** The card for overlay style, channels and contrast. None of it reaches the engine. */

/** @import { App } from "./app.js" */
import { box, button, el, field, live, popover, slider, when } from "./dom.js";

/** @param {App} app @param {string} label @param {() => [number, string][]} options @param {() => number} get @param {(value: number) => void} set */
function select(app, label, options, get, set) {
  const element = el("select", { "aria-label": label, title: label });
  element.addEventListener("change", () => set(Number(element.value)));
  app.watch(
    () => ({ choices: options(), chosen: get() }),
    ({ choices, chosen }) => {
      element.replaceChildren(...choices.map(([value, name]) => el("option", { value }, name)));
      element.value = String(chosen);
    },
  );
  return element;
}

/** @param {App} app */
function channels(app) {
  const COMPOSITE = -1;
  /** @returns {[number, string][]} */
  const names = () => [...(app.image?.channels.entries() ?? [])];
  const choice = select(
    app,
    "Channel",
    () => [[COMPOSITE, app.image?.color === "rgb" ? "Colour" : "Composite"], ...names()],
    () => (app.channels.length > 1 ? COMPOSITE : app.channels[0]),
    (value) => app.set({ channels: value === COMPOSITE ? [0, 1, 2].slice(0, names().length) : [value] }),
  );
  const components = ["Red", "Green", "Blue"].map((color, i) =>
    select(
      app,
      `${color} channel`,
      names,
      () => app.channels[i],
      (value) => app.set({ channels: app.channels.with(i, value) }),
    ),
  );
  const mixable = () => app.channels.length === 3 && (names().length > 3 || app.image?.color !== "rgb");
  return [
    when(app, () => names().length > 1, field("Channel", choice)),
    when(app, mixable, field("R, G, B", ...components)),
  ];
}

/** The slider moves about the starting contrast; the number, in the first channel's units, can be anything.
 * @param {App} app @param {string} label @param {0 | 1} end */
function contrast(app, label, end) {
  /** @param {number} value */
  const set = (value) => app.set({ contrast: /** @type {[number, number]} */ (app.contrast.with(end, value)) });
  const number = el("input", { type: "number", step: "any", "aria-label": `${label} value` });
  number.addEventListener("change", () => {
    const [low, high] = app.image?.ranges[app.channels[0]] ?? [0, 1];
    if (Number.isFinite(number.valueAsNumber)) set((number.valueAsNumber - low) / (high - low));
  });
  app.watch(
    () => app.ranges[0]?.[end] ?? 0,
    (value) => {
      number.value = String(Number(value.toPrecision(5)));
    },
  );
  const range = /** @type {[number, number, number]} */ (end ? [0, 2, 0.01] : [-1, 1, 0.01]);
  return field(label, slider(app, { label: `${label} point`, range, get: () => app.contrast[end], set }), number);
}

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
  return popover(
    app,
    { label: "Display", icon: "display", tip: "Overlay style, channels and contrast" },
    field("Overlay", box("switch", ...styles)),
    field("Opacity", opacity),
    el("hr"),
    ...channels(app),
    contrast(app, "Black", 0),
    contrast(app, "White", 1),
    field("", button(app, { label: "Reset contrast", click: () => app.set({ contrast: [0, 1] }) })),
    el("hr"),
    live(app, "note", () => app.image?.reading ?? ""),
  ).element;
}
