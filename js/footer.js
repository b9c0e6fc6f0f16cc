/** The two rows under the image: the settings that act live, and what is going on. */

/** @import { App } from "./app.js" */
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

/** Position, value and class under the pointer; away from the image, its size and the zoom. @param {App} app */
function readout(app) {
  const { hover, image, tiles, viewport, planes } = app;
  if (!image) return "";
  if (!hover || !viewport.holds(hover)) {
    return `${viewport.cols} × ${viewport.rows} px · ${Math.round(100 * viewport.scale)}%`;
  }
  /** @param {string} plane */
  const byte = (plane) => {
    const found = tiles.find(plane, hover);
    return found?.tile.values[found.at] ?? 0;
  };
  const parts = [`row ${hover[0]}, col ${hover[1]}`];
  const found = tiles.find(planes.picture.plane, hover);
  if (found) {
    const { planes: channels, valid } = planesOf(found.tile, image.dtype, app.channels.length);
    const values = channels.map(({ [found.at]: v }) => (Number.isInteger(v) ? v : Number(v.toPrecision(5))));
    // Zoomed out, the browser has only a neighbour's value.
    parts.push(valid?.[found.at] === 0 ? "no data" : `${found.tile.step > 1 ? "≈ " : ""}${values.join(", ")}`);
  }
  parts.push(app.classes.find(({ value }) => value === byte(planes.labels.plane))?.name ?? "");
  const level = app.mode !== "labels" && byte(planes.map.plane);
  if (level) parts.push(`${app.mode} ${((level - 1) / 254).toFixed(2)}`);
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
  const coarse = el(
    "span",
    { class: "jsg-badge", title: "Zoom in for exact labels. Python always gives exact ones" },
    "Overview",
  );
  const device = live(app, "badge", () => (app.state?.device === "cuda" ? "GPU" : "CPU"));
  device.title = "Where the segmentation is computed";
  return el(
    "div",
    { class: "jsg-bar jsg-status" },
    live(app, "readout", () => readout(app)),
    path,
    when(app, () => app.summary?.coarse, coarse),
    when(app, () => app.state?.device, device),
  );
}
