/** A histogram with a range on it, whose ends can be dragged. Number fields beside it do the same by keyboard. */

/** @import { App } from "./app.js" */
/** @import { Histogram, Range } from "./protocol" */
import { box, el, svgPath } from "./dom.js";
import { clamp } from "./viewport.js";

/** A press this close to an end of the range takes that end. */
const GRIP_PX = 8;

/** To so many digits, but never coarser than whole numbers. @param {number} value */
export const rounded = (value, digits = 5) =>
  Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));

/**
 * @param {App} app
 * @param {object} options
 * @param {() => Histogram | null | undefined} options.bars
 * @param {() => Range | null} options.range
 * @param {(range: Range) => void} options.set
 * @param {(value: number) => void} [options.pick] With this, a drag away from the ends makes a new range, and a
 *   click picks a value. Without it, any press takes the nearer end.
 * @param {(count: number) => number} [options.height]
 */
export function histogram(app, { bars, range, set, pick, height = (count) => count }) {
  const [svg, path] = svgPath("0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  const band = box("band");
  const element = box("histogram", svg, band);
  const ends = () => bars()?.ends ?? [0, 1];
  /** @param {number} value */
  const along = (value) => clamp((value - ends()[0]) / (ends()[1] - ends()[0]), 0, 1);

  app.watch(bars, (shown) => {
    const heights = shown?.counts.map(height) ?? [];
    const [top, width] = [Math.max(...heights) || 1, 1 / heights.length];
    // A bar that is not empty always shows: the rare values are the interesting ones.
    path.setAttribute("d", `M0 1${heights.map((h) => `V${1 - (h && Math.max(0.04, h / top))}h${width}`).join("")}V1z`);
  });
  app.watch(
    () => range()?.map(along),
    (shown) => {
      band.hidden = !shown;
      if (shown) band.style.cssText = `left:${100 * Math.min(...shown)}%;right:${100 - 100 * Math.max(...shown)}%`;
    },
  );

  element.addEventListener("pointerdown", (down) => {
    const { left, width } = element.getBoundingClientRect();
    const [low, high] = ends();
    /** @param {PointerEvent} event */
    const valueAt = ({ clientX }) => low + clamp((clientX - left) / width, 0, 1) * (high - low);
    const now = range();
    const gaps = now?.map((end) => Math.abs(left + along(end) * width - down.clientX)) ?? [];
    const gripped = now && (!pick || Math.min(...gaps) <= GRIP_PX);
    const fixed = gripped ? now[gaps[0] <= gaps[1] ? 1 : 0] : valueAt(down);
    let dragged = false;
    /** @param {PointerEvent} event */
    const move = (event) => {
      dragged ||= !pick || Math.abs(event.clientX - down.clientX) > 3;
      const value = valueAt(event);
      if (dragged && value !== fixed) set([Math.min(fixed, value), Math.max(fixed, value)]);
    };
    element.setPointerCapture(down.pointerId);
    element.onpointermove = move;
    element.onlostpointercapture = () => {
      element.onpointermove = null;
      if (!dragged) pick?.(valueAt(down));
    };
    move(down);
  });
  return element;
}

/**
 * @param {App} app @param {string} label @param {() => number | undefined} get @param {(value: number) => void} set
 * @param {() => void} [clear] For a field that may be empty.
 */
export function numberField(app, label, get, set, clear) {
  const input = el("input", { type: "number", step: "any", "aria-label": label, title: label });
  const show = () => {
    const value = get();
    input.value = value === undefined ? "" : String(rounded(value));
  };
  input.addEventListener("change", () =>
    Number.isFinite(input.valueAsNumber) ? set(input.valueAsNumber) : (clear ?? show)(),
  );
  app.watch(get, show);
  return input;
}
