/** The last row: what is under the pointer, and what is going on. */

/** @import { App } from "./app.js" */
/** @import { Pixel } from "./protocol" */
import { percent } from "./classes.js";
import { planesOf } from "./colors.js";
import { el, live, when } from "./dom.js";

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
  const [slice, row, col] = app.pane.voxelOf(hover);
  const parts = [`${app.pane.axis ? `slice ${slice}, ` : ""}row ${row}, col ${col}`];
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
