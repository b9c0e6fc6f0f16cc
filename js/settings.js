/** The row of settings under the image, and the card with those that are seldom changed. */

/** @import { App } from "./app.js" */
import { box, button, capital, el, field, group, live, popover, select, slider, when } from "./dom.js";

const REACHES = {
  auto: "Let the strokes decide",
  near: "Only what is near the strokes, such as one object",
  everywhere: "Whatever looks like the strokes, such as all cells",
};
const MENUS = ["method", "classifier", "solver", "backbone", "device", "scale"];

/** A setting as the user last chose it, whether or not the kernel has heard yet.
 * @template T @param {App} app @param {string} name @param {T} heard @returns {T} */
export const chosen = (app, name, heard) =>
  /** @type {T | undefined} */ (app.link.lastPending("configure", (action) => action.name === name)?.value) ?? heard;

/** @param {App} app @param {string} name @param {unknown} value */
export function configure(app, name, value) {
  const { unsent } = app.link;
  if (unsent?.type === "configure" && unsent.name === name) unsent.value = value;
  else app.link.act({ type: "configure", name, value });
  app.set();
}

/** `controls`, disabled while the setting would change nothing. @param {App} app @param {string} name @param {Node[]} controls */
export function setting(app, name, ...controls) {
  const element = el("fieldset", {}, ...controls);
  app.watch(
    () => app.state?.idle[name] ?? "",
    (reason) => Object.assign(element, { disabled: !!reason, title: reason }),
  );
  return element;
}

/** Why some of these settings are disabled. @param {App} app @param {string[]} names */
export function reason(app, ...names) {
  const text = () => names.map((name) => app.state?.idle[name]).find(Boolean) ?? "";
  return when(app, text, live(app, "note", text));
}

/** @param {App} app */
function features(app) {
  const known = () => Object.entries(app.state?.more.features ?? {});
  const heard = () => known().flatMap(([name, on]) => (on ? [name] : []));
  const ticks = box("ticklist");
  const boxes = () => [...ticks.querySelectorAll("input")];
  ticks.addEventListener("change", () => {
    const ticked = boxes().flatMap(({ checked, value }) => (checked ? [value] : []));
    configure(app, "features", ticked);
  });
  app.watch(
    () => ({ names: known().map(([name]) => name), ticked: chosen(app, "features", heard()) }),
    ({ names, ticked }) => {
      if (!ticks.children.length)
        ticks.append(
          ...names.map((name) =>
            el("label", {}, el("input", { type: "checkbox", value: name, "aria-label": name }), name),
          ),
        );
      for (const input of boxes()) input.checked = ticked.includes(input.value);
    },
  );
  const caption = live(app, "note", () => app.state?.more.caption ?? "");
  return setting(app, "features", box("column", caption, ticks));
}

/** @param {App} app */
function moreSettings(app) {
  const menus = MENUS.map((name) => {
    const menu = () => app.state?.more.menus[name];
    const input = select(app, {
      label: capital(name),
      options: () => menu()?.options ?? [],
      get: () => chosen(app, name, menu()?.value),
      set: (value) => configure(app, name, value),
    });
    return setting(app, name, field(capital(name), input));
  });
  const options = { label: "More settings", icon: /** @type {const} */ ("more") };
  return popover(app, options, reason(app, "method"), ...menus, el("hr"), features(app)).element;
}

/** @param {App} app */
export function settingsBar(app) {
  // Each step multiplies by 2^¼, from 1/16 to 16; the step below those is none at all.
  const smoothness = () => chosen(app, "smoothness", app.state?.smoothness ?? 1);
  const input = slider(app, {
    label: "Smoothness",
    range: [-17, 16, 1],
    get: () => Math.max(-17, Math.round(4 * Math.log2(smoothness()))),
    set: (step) => configure(app, "smoothness", step < -16 ? 0 : Number((2 ** (step / 4)).toPrecision(2))),
  });
  const reach = () => chosen(app, "reach", app.state?.reach);
  const reaches = Object.entries(REACHES).map(([value, tip]) => {
    const element = button(app, {
      label: capital(value),
      tip,
      click: () => configure(app, "reach", value),
      pressed: () => reach() === value,
    });
    app.watch(
      () => reach() === "auto" && app.summary?.reach === value,
      (picked) => {
        element.classList.toggle("jsg-picked", picked);
        element.title = picked ? `${tip}. Auto chose this` : tip;
        element.setAttribute("aria-current", String(picked));
      },
    );
    return element;
  });
  const amount = live(app, "size", () => (smoothness() ? `×${smoothness()}` : "none"));
  return el(
    "div",
    { class: "jsg-bar jsg-settings" },
    setting(app, "smoothness", group("Smoothing", el("span", {}, "Smoothness"), input, amount)),
    box(
      "side",
      setting(app, "reach", group("Reach", el("span", {}, "Reach"), box("switch", ...reaches))),
      moreSettings(app),
    ),
    reason(app, "smoothness", "reach"),
  );
}
