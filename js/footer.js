/** The two rows under the image: the settings that act live, and what is going on. */

/** @import { App } from "./app.js" */
/** @import { Pixel } from "./protocol" */
import { percent } from "./classes.js";
import { planesOf } from "./colors.js";
import { box, button, el, group, live, slider, when } from "./dom.js";

const REACHES = {
  auto: "Let the strokes decide",
  near: "Only what is near the strokes, such as one object",
  everywhere: "Whatever looks like the strokes, such as all cells",
};

/** A setting as the user last chose it, whether or not the kernel has heard yet. @param {App} app @param {"smoothness" | "reach"} name */
const chosen = (app, name) =>
  app.link.lastPending("configure", (action) => action.name === name)?.value ?? app.state?.[name];

/** @param {App} app @param {string} name @param {unknown} value */
function configure(app, name, value) {
  const { unsent } = app.link;
  if (unsent?.type === "configure" && unsent.name === name) unsent.value = value;
  else app.link.act({ type: "configure", name, value });
  app.set();
}

/** @param {App} app */
export function settingsBar(app) {
  // Each step multiplies by 2^¼, from 1/16 to 16; the step below those is none at all.
  const smoothness = () => Number(chosen(app, "smoothness") ?? 1);
  const input = slider(app, {
    label: "Smoothness",
    range: [-17, 16, 1],
    get: () => Math.max(-17, Math.round(4 * Math.log2(smoothness()))),
    set: (step) => configure(app, "smoothness", step < -16 ? 0 : Number((2 ** (step / 4)).toPrecision(2))),
  });
  const reaches = Object.entries(REACHES).map(([reach, tip]) => {
    const element = button(app, {
      label: reach[0].toUpperCase() + reach.slice(1),
      tip,
      click: () => configure(app, "reach", reach),
      pressed: () => chosen(app, "reach") === reach,
    });
    app.watch(
      () => chosen(app, "reach") === "auto" && app.summary?.reach === reach,
      (picked) => {
        element.classList.toggle("jsg-picked", picked);
        element.title = picked ? `${tip}. Auto chose this` : tip;
        element.setAttribute("aria-current", String(picked));
      },
    );
    return element;
  });
  return el(
    "div",
    { class: "jsg-bar jsg-settings" },
    group(
      "Smoothing",
      el("span", {}, "Smoothness"),
      input,
      live(app, "size", () => (smoothness() ? `×${smoothness()}` : "none")),
    ),
    group("Reach", el("span", {}, "Reach"), box("switch", ...reaches)),
  );
}

/** A pixel's class; zoomed out, the classes that share its block. @param {App} app @param {Pixel} pixel */
function classesAt(app, pixel) {
  const found = app.tiles.find(app.planes.labels.plane, pixel);
  if (!found) return "";
  const { tile, at } = found;
  /** @param {number} value */
  const name = (value) => app.classes.find((entry) => entry.value === value)?.name ?? "";
  const present = (tile.shares ?? []).filter(({ plane }) => plane[at] % 255).sort((a, b) => b.plane[at] - a.plane[at]);
  if (!present.length) return name(tile.values[at]);
  return `≈ ${present.map(({ value, plane }) => `${name(value)} ${percent(plane[at] / 255)}`).join(", ")}`;
}

/** A pixel's probability or uncertainty; zoomed out, its block's mean. @param {App} app @param {Pixel} pixel */
function mapAt(app, pixel) {
  const found = app.mode === "labels" ? null : app.tiles.find(app.planes.map.plane, pixel);
  const level = found?.tile.values[found.at];
  return found && level ? `${app.mode} ${found.tile.step > 1 ? "≈ " : ""}${((level - 1) / 254).toFixed(2)}` : "";
}

/** Position, value and class under the pointer; away from the image, its size and the zoom. @param {App} app */
function readout(app) {
  const { hover, image, tiles, viewport, planes } = app;
  if (!image) return "";
  if (!hover || !viewport.holds(hover)) {
    return `${viewport.cols} × ${viewport.rows} px · ${Math.round(100 * viewport.scale)}%`;
  }
  const parts = [`row ${hover[0]}, col ${hover[1]}`];
  const found = tiles.find(planes.picture.plane, hover);
  if (found) {
    const { planes: channels, valid } = planesOf(found.tile, image.dtype, app.channels.length);
    const values = channels.map(({ [found.at]: v }) => (Number.isInteger(v) ? v : Number(v.toPrecision(5))));
    // Zoomed out, the browser has only a neighbour's value.
    parts.push(valid?.[found.at] === 0 ? "no data" : `${found.tile.step > 1 ? "≈ " : ""}${values.join(", ")}`);
  }
  const outside = app.masked ? tiles.find(planes.outside.plane, hover) : null;
  if (outside?.tile.values[outside.at]) parts.push("outside the region");
  if (!app.summary?.provisional) parts.push(classesAt(app, hover), mapAt(app, hover));
  return parts.filter(Boolean).join(" · ");
}

/** @param {App} app */
const hasChanges = (app) => app.link.pending.some(({ type }) => type !== "show");

/** @param {App} app */
const isUnsaved = (app) => app.link.gone || app.state?.project.failed === true || (app.link.stalled && hasChanges(app));

/** @param {App} app */
function saving(app) {
  const project = app.state?.project;
  if (!project) return "";
  if (!project.path) return "Autosave is off";
  if (app.link.gone) return "Not saving: the kernel is gone";
  if (isUnsaved(app)) return `Not saved to ${project.path}`;
  return `${hasChanges(app) ? "Saving" : project.saved ? "Saved" : "Saves"} to ${project.path}`;
}

/** @param {App} app */
export function statusBar(app) {
  const path = live(app, "text", () => saving(app));
  app.watch(
    () => saving(app),
    (text) => {
      path.title = text;
      path.classList.toggle("jsg-failed", isUnsaved(app));
    },
  );
  const filling = live(app, "badge", () => (app.link.busy || app.drawing ? "Filling in…" : "Zoom in for the rest"));
  filling.title = "Faded or striped parts are not solved yet";
  const device = live(app, "badge", () => (app.state?.device === "cuda" ? "GPU" : "CPU"));
  device.title = "Where the segmentation is computed";
  return el(
    "div",
    { class: "jsg-bar jsg-status" },
    live(app, "readout", () => readout(app)),
    path,
    when(app, () => app.unsolved.length, filling),
    when(app, () => app.state?.device, device),
  );
}
