/** A row for each channel: a switch, its name, a colour, and its black and white point over a histogram. */

/** @import { App } from "./app.js" */
/** @import { Channel, Histogram, Range } from "./protocol" */
import { box, button, el } from "./dom.js";
import { keepUp } from "./errands.js";
import { histogram, numberField } from "./histogram.js";

/** @param {App} app @param {number} index @param {string} name @param {() => Histogram | undefined} bars */
function row(app, index, name, bars) {
  const style = () => app.channelStyles[index];
  const range = () => app.rangeOf(index);
  /** @param {Partial<Channel>} change */
  const set = (change) => app.setChannelStyles(app.channelStyles.with(index, { ...style(), ...change }));
  const on = el("input", { type: "checkbox", "aria-label": name });
  const color = el("input", { type: "color", "aria-label": `Colour of ${name}`, title: "Colour" });
  on.addEventListener("change", () => set({ on: on.checked }));
  color.addEventListener("input", () => set({ color: color.value }));
  const [black, white] = ["Black", "White"].map((label, end) =>
    numberField(
      app,
      `${label} point of ${name}`,
      () => (app.image?.dtype.includes("int") ? Math.round(range()[end]) : range()[end]),
      (value) => set({ range: /** @type {Range} */ (range().with(end, value)) }),
    ),
  );
  // On a logarithmic scale, or the background's peak would flatten the rest.
  const plot = histogram(app, { bars, range, set: (ends) => set({ range: ends }), height: Math.log1p });
  const label = el("label", {}, on, el("span", {}, name));
  const element = box("channel", box("field", color, label), box("field", black, plot, white));
  app.watch(style, (shown) => {
    if (!shown) return;
    [on.checked, color.value] = [shown.on, shown.color];
    element.style.setProperty("--color", shown.color);
    element.classList.toggle("jsg-off", !shown.on);
  });
  return element;
}

/** The rows are made only once the card is open, since an image may have hundreds of channels.
 * @param {App} app @param {() => boolean} open */
export function channels(app, open) {
  /** @type {Histogram[]} */
  let histograms = [];
  const rows = el("div", { class: "jsg-channels", role: "group", "aria-label": "Channels" });
  let drop = () => {};
  app.watch(
    () => (open() ? app.image?.channels : null),
    (names) => {
      drop();
      drop = app.scope(() => rows.replaceChildren(...(names ?? []).map((n, i) => row(app, i, n, () => histograms[i]))));
    },
  );
  keepUp(
    app,
    () => (open() && app.image ? { type: "histograms", image: app.image.index } : null),
    async (errand) => {
      histograms = /** @type {Histogram[] | null} */ ((await app.errands.ask(errand)).value) ?? [];
      app.set();
    },
  );
  const reset = button(app, {
    label: "Reset contrast",
    tip: "Let each image choose its black and white points again",
    click: () => app.setChannelStyles(app.channelStyles.map((style) => ({ ...style, range: null }))),
  });
  return [rows, box("actions", reset)];
}
