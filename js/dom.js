/** Small builders for the page. Text only ever goes in as text. */

/** @import { App } from "./app.js" */
import { ICONS } from "./icons.js";

/** A card opens downwards if it has this much room. */
const CARD_PX = 360;

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} name @param {(Node | string)[]} children */
export const box = (name, ...children) => el("div", { class: `jsg-${name}` }, ...children);

/** @param {string} label @param {(Node | string)[]} children */
export const group = (label, ...children) =>
  el("div", { class: "jsg-group", role: "group", "aria-label": label }, ...children);

/** A drawing, and its one path. @param {string} viewBox */
export function svgPath(viewBox) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", viewBox);
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return [svg, path];
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const [svg, path] = svgPath("0 0 20 20");
  path.setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * @typedef {object} ButtonOptions
 * @property {string} label The accessible name.
 * @property {keyof typeof ICONS} [icon]
 * @property {boolean | string} [text] Show the label, or this part of it, beside the icon.
 * @property {string} [tip] The tooltip, if it says more than the label.
 * @property {() => void} click
 * @property {() => boolean} [pressed]
 * @property {() => boolean} [enabled]
 */

/** @param {App} app @param {ButtonOptions} options */
export function button(app, { label, icon: name, text = !name, tip = label, click, pressed, enabled }) {
  const element = el("button", { type: "button", "aria-label": label, title: tip });
  if (name) element.append(icon(name));
  if (text) element.append(el("span", {}, text === true ? label : text));
  element.addEventListener("click", () => (enabled?.() ?? true) && click());
  if (pressed) app.watch(pressed, (on) => element.setAttribute("aria-pressed", String(on)));
  if (enabled) app.watch(enabled, (on) => element.setAttribute("aria-disabled", String(!on)));
  return element;
}

/**
 * @param {App} app
 * @param {object} options
 * @param {string} options.label
 * @param {[number, number, number]} options.range Least, greatest and step.
 * @param {() => number} options.get
 * @param {(value: number) => void} options.set
 */
export function slider(app, { label, range: [min, max, step], get, set }) {
  const input = el("input", { type: "range", min, max, step, "aria-label": label, title: label });
  input.addEventListener("input", () => set(input.valueAsNumber));
  app.watch(get, (value) => {
    input.valueAsNumber = value;
  });
  return input;
}

/**
 * @template T
 * @param {App} app
 * @param {object} options
 * @param {string} options.label
 * @param {() => [string, T][]} options.options A label and a value each.
 * @param {() => T | undefined} options.get
 * @param {(value: T) => void} options.set
 */
export function select(app, { label, options, get, set }) {
  const element = el("select", { "aria-label": label, title: label });
  element.addEventListener("change", () => set(options()[element.selectedIndex][1]));
  app.watch(options, (all) => element.replaceChildren(...all.map(([text]) => el("option", {}, text))));
  app.watch(
    () => [options().findIndex(([, value]) => value === get()), options().join()],
    ([index]) => {
      element.selectedIndex = Number(index);
    },
  );
  return element;
}

/** Text that follows the app. @param {App} app @param {string} name @param {() => string} get */
export function live(app, name, get) {
  const element = el("span", { class: `jsg-${name}` });
  app.watch(get, (text) => element.replaceChildren(text));
  return element;
}

/** @template {HTMLElement} T @param {App} app @param {() => unknown} condition @param {T} element */
export function when(app, condition, element) {
  app.watch(
    () => Boolean(condition()),
    (on) => element.toggleAttribute("hidden", !on),
  );
  return element;
}

/** Such as "1 image" or "3 images". @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} word */
export const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** A labelled line of a popover. @param {string} label @param {(Node | string)[]} controls */
export const field = (label, ...controls) => box("field", el("span", {}, label), ...controls);

/**
 * A button that opens a card below it, or above. The card is in the top layer, since JupyterLab clips what leaves a cell.
 * @param {App} app @param {Omit<ButtonOptions, "click">} options @param {Node[]} children
 */
export function popover(app, options, ...children) {
  const card = el(
    "div",
    { class: "jsg-card", popover: "auto", role: "dialog", "aria-label": options.label, tabindex: -1 },
    ...children,
  );
  const opener = button(app, { ...options, click() {} });
  opener.popoverTargetElement = card;
  card.addEventListener("beforetoggle", () => {
    const { right, top, bottom } = opener.getBoundingClientRect();
    const [above, below] = [top, innerHeight - bottom];
    const place = below >= Math.min(above, CARD_PX) ? `top:${bottom + 4}px` : `bottom:${innerHeight - top + 4}px`;
    card.style.cssText = `--right:${right}px;${place};max-height:${(place[0] === "t" ? below : above) - 12}px`;
    app.set();
  });
  // So that Tab goes through the card next, however it was opened.
  card.addEventListener(
    "toggle",
    () => card.matches(":popover-open:not(:focus-within)") && card.focus({ preventScroll: true }),
  );
  return { card, opener, element: box("opener", opener, card) };
}
