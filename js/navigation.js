/** The rows for moving through slices and through images; each shows only where there are several. */

/** @import { App } from "./app.js" */
import { box, button, capital, el, group, live, slider, when } from "./dom.js";
import { playButton } from "./playing.js";

/** The image that Done and Skip apply to. @param {App} app */
const target = (app) => (app.sheet ? app.imageAt(app.cursor) : app.index);

/** Whether the image is done, or skipped, counting actions that the kernel has not had yet.
 * @param {App} app @param {"done" | "skip"} type */
function isFlagged(app, type) {
  const flagged = type === "done" ? app.state?.done : app.state?.skipped;
  return Boolean(
    app.link.lastPending(type, ({ image }) => image === target(app))?.[type] ?? flagged?.includes(target(app)),
  );
}

/** @param {App} app @param {"done" | "skip"} type */
export function toggleFlag(app, type) {
  if (app.state && app.state.count > 1) app.act({ type, image: target(app), [type]: !isFlagged(app, type) });
}

/** @param {App} app */
export function toggleSheet(app) {
  if (app.state && app.state.count > 1 && !app.drawing) app.set({ sheet: !app.sheet, help: false, draft: null });
}

/** By the axis that each looks along. */
export const PLANES = [
  { label: "XY", unit: "slice", tip: "The slices" },
  { label: "XZ", unit: "row", tip: "From the side, along the rows" },
  { label: "YZ", unit: "column", tip: "From the side, along the columns" },
];

/** Such as "0.4 s" or "1:05:00". @param {number} seconds */
function clock(seconds) {
  if (seconds < 60) return `${Number(seconds.toPrecision(3))} s`;
  const whole = Math.round(seconds);
  const [minutes, rest] = [Math.floor(whole / 60) % 60, whole % 60].map((n) => String(n).padStart(2, "0"));
  return `${Math.floor(whole / 3600)}:${minutes}:${rest}`;
}

/**
 * A slider between two buttons, with a tick at each marked place.
 * @param {App} app
 * @param {object} options
 * @param {() => string} options.unit
 * @param {string[]} options.keys For going back and on.
 * @param {() => number} options.count
 * @param {() => number} options.get
 * @param {(at: number) => void} options.set
 * @param {() => number[]} options.marked
 */
function stepper(app, { unit, keys, count, get, set, marked }) {
  const input = slider(app, { label: "", range: [0, 1e9, 1], get, set });
  const ticks = box("ticks");
  const [back, on] = /** @type {const} */ (["previous", "next"]).map((icon, i) =>
    button(app, {
      label: "",
      icon,
      click: () => set(get() + 2 * i - 1),
      enabled: () => (i ? get() < count() - 1 : get() > 0),
    }),
  );
  /** @param {HTMLElement} element @param {string} label */
  function name(element, label, title = label) {
    element.setAttribute("aria-label", label);
    return Object.assign(element, { title });
  }
  app.watch(
    () => ({ places: marked(), end: count() - 1, word: unit() }),
    ({ places, end, word }) => {
      const title = capital(word);
      name(input, title);
      name(back, `Previous ${word}`, `Previous ${word} (${keys[0]})`);
      name(on, `Next ${word}`, `Next ${word} (${keys[1]})`);
      input.max = String(end);
      input.valueAsNumber = get();
      ticks.replaceChildren(
        ...places.map((at) => {
          const tick = name(el("button", { type: "button" }), `Marked ${word} ${at}`, `${title} ${at} has marks`);
          tick.style.left = `${(100 * at) / (end || 1)}%`;
          tick.addEventListener("click", () => set(at));
          return tick;
        }),
      );
    },
  );
  const place = live(app, "place", () => {
    const interval = unit() === "frame" && app.interval;
    return `${unit()} ${get()} of 0–${count() - 1}${interval ? ` · ${clock(get() * interval)}` : ""}`;
  });
  return [back, box("track", input, ticks), on, place];
}

/** @param {App} app */
export function sliceBar(app) {
  const [main] = app.panes;
  const planes = [...PLANES, { label: "All", tip: "All three, linked by a crosshair" }].map(({ label, tip }, i) =>
    button(app, {
      label,
      tip: `${tip} (Z)`,
      click: () => app.showPlanes(i < 3 ? i : null),
      pressed: () => (app.linked ? 3 : app.axis) === i,
    }),
  );
  const crosshair = button(app, {
    label: "Crosshair",
    icon: "crosshair",
    tip: "Move the crosshair (L), or Ctrl-click with any tool",
    click: () => app.set({ tool: app.tool === "crosshair" ? "brush" : "crosshair", draft: null }),
    pressed: () => app.tool === "crosshair",
  });
  const steps = stepper(app, {
    unit: () => PLANES[main.axis].unit,
    keys: ["↓", "↑"],
    count: () => app.extent[main.axis],
    get: () => main.slice,
    set: (at) => app.showSlice(at),
    marked: () => (app.isVolume && !main.axis && app.state?.markedSlices) || [],
  });
  const choice = group(
    "Planes",
    box("switch", ...planes),
    when(app, () => app.linked, crosshair),
  );
  return when(app, () => app.isVolume, box("bar jsg-steps", choice, ...steps));
}

/** @param {App} app */
export function timeBar(app) {
  const steps = stepper(app, {
    unit: () => "frame",
    keys: ["←", "→"],
    count: () => app.frames,
    get: () => app.frame,
    set: (at) => app.showFrame(at),
    marked: () => (app.frames > 1 && (app.state?.time ? app.state.marked : app.state?.markedSlices)) || [],
  });
  return when(app, () => app.frames > 1, box("bar jsg-steps", playButton(app), ...steps));
}

/** @param {App} app */
export function imageBar(app) {
  const [index, count] = [() => app.index, () => app.state?.count ?? 1];
  const list = el("select", { "aria-label": "Image", title: "✓ done, • has marks, ✕ skipped" });
  list.addEventListener("change", () => {
    app.act({ type: "show", image: list.selectedIndex });
  });
  app.watch(
    () => [app.names.length, app.state?.done, app.state?.marked, app.state?.skipped],
    () => {
      const [done, marked, skipped] = [app.state?.done, app.state?.marked, app.state?.skipped].map((s) => new Set(s));
      /** @param {number} i */
      const sign = (i) => (skipped.has(i) ? "  ✕" : done.has(i) ? "  ✓" : marked.has(i) ? "  •" : "");
      list.replaceChildren(...app.names.map((name, i) => el("option", {}, name + sign(i))));
      list.selectedIndex = index();
    },
  );
  app.watch(index, (i) => {
    list.selectedIndex = i;
  });
  const done = button(app, {
    label: "Done",
    icon: "check",
    text: true,
    tip: "Keep this image's labels as they are now (D)",
    click: () => toggleFlag(app, "done"),
    pressed: () => isFlagged(app, "done"),
  });
  const skip = button(app, {
    label: "Skip",
    tip: "Leave this image out of training and export (K)",
    click: () => toggleFlag(app, "skip"),
    pressed: () => isFlagged(app, "skip"),
  });
  const bar = box(
    "bar jsg-images",
    button(app, {
      label: "Contact sheet",
      icon: "sheet",
      tip: "Contact sheet (C): every image with its overlay",
      click: () => toggleSheet(app),
      pressed: () => app.sheet,
    }),
    ...[
      button(app, {
        label: "Previous image",
        icon: "previous",
        tip: "Previous image (←)",
        click: () => app.stepImage(-1),
        enabled: () => app.place > 0,
      }),
      list,
      button(app, {
        label: "Next image",
        icon: "next",
        tip: "Next image (→)",
        click: () => app.stepImage(1),
        enabled: () => app.place < count() - 1,
      }),
    ].map((control) => when(app, () => !app.sheet, control)),
    live(app, "place", () => {
      const place = app.sheet
        ? app.names[target(app)]
        : `${app.place + 1} of ${count()}${app.order ? " by doubt" : ""}`;
      return `${place} · ${app.state?.done.length} done`;
    }),
    box("flags", skip, done),
  );
  return when(app, () => count() > 1, bar);
}
