/** What each tool does with a press, a drag and a release. */

/** @import { App } from "./app.js" */
/** @import { Stroke, Pixel } from "./protocol" */
import { uniqueId } from "./link.js";
import { openProposal, select } from "./select.js";

/**
 * @typedef {object} Gesture
 * @property {(pixels: Pixel[], even?: boolean) => void} move With `even`, a box is to be square.
 * @property {() => void} end
 * @property {() => void} cancel The press was the start of a pinch or a scroll.
 */

/** A click this close to a polygon's first or last corner closes it. */
const CLOSING_PX = 7;
const DOUBLE_CLICK_MS = 500;

/** @type {WeakMap<App, { pixel: Pixel, time: number }>} */
const lastClicks = new WeakMap();

/** @param {Pixel} a @param {Pixel} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {App} app @param {Stroke["type"]} type @param {Pixel[]} points @returns {Stroke} */
function newStroke(app, type, points, erase = false) {
  if (!erase) app.set({ hidden: app.hidden.filter((value) => value !== app.value) });
  const where = { ...app.pane.where, spared: erase ? app.hidden : [] };
  return { type, gesture: uniqueId(), ...where, paint: erase ? null : app.selected, points };
}

/** A stroke leaves in parts, each starting where the last ended, so that the overlay follows the drag.
 * @param {App} app @param {Pixel} start @param {boolean} erase @returns {Gesture} */
function brush(app, start, erase) {
  const { link, radius } = app;
  let part = {
    ...newStroke(app, app.tool === "airbrush" && !erase ? "airbrush" : "brush", [start], erase),
    radius,
    sizes: app.pane.sizes,
  };
  let [last, pointer] = [start, start];
  /** @param {Pixel} pixel */
  function extend(pixel) {
    const waiting = link.unsent === part;
    if (waiting) part.points.push(pixel);
    else part = { ...part, points: [last, pixel] };
    last = pixel;
    if (!waiting) link.act(part);
  }
  app.drawing = true;
  link.act(part);
  return {
    move(pixels) {
      // A wide brush hides steps much shorter than itself.
      for (pointer of pixels) if (distance(pointer, last) * Math.max(...part.sizes) > radius / 4) extend(pointer);
    },
    end() {
      app.drawing = false;
      extend(pointer);
      link.push();
      app.set();
    },
    cancel() {
      app.drawing = false;
      app.act({ type: "cancel", gesture: part.gesture });
    },
  };
}

/** A shape of marks, or for the region tool one of the region. @param {App} app @param {boolean} erase @returns {Stroke} */
function newShape(app, erase) {
  if (app.tool !== "region") return newStroke(app, "polygon", [], erase);
  const outline = app.shape === "ellipse" ? "ellipse" : "polygon";
  return { ...newStroke(app, "region", [], true), outline, how: erase ? "remove" : app.regionEffect };
}

/** A rectangle, or the ellipse in it. @param {App} app @param {Pixel} start @param {boolean} erase @returns {Gesture} */
function rectangle(app, start, erase) {
  const draft = newShape(app, erase);
  /** @type {Gesture["move"]} */
  function move(pixels, even) {
    const [sides, { sizes }] = [pixels[pixels.length - 1].map((at, axis) => at - start[axis]), app.pane];
    const longest = Math.max(...sides.map((side, axis) => Math.abs(side) * sizes[axis]));
    const [row, col] = sides.map(
      (side, axis) => start[axis] + (even ? (Math.sign(side) || 1) * Math.round(longest / sizes[axis]) : side),
    );
    draft.points = [start, [start[0], col], [row, col], [row, start[1]], start];
  }
  const cancel = () => app.set({ draft: null });
  // A stray click must not shrink the region to a speck.
  const stray = () => draft.type === "region" && app.viewport.apart(start, draft.points[2]) <= CLOSING_PX;
  move([start]);
  app.set({ draft });
  return { move, end: () => (stray() ? cancel() : commitDraft(app)), cancel };
}

/** Each click adds a corner, and a drag adds many. The draft's last point follows the pointer.
 * @param {App} app @param {Pixel} start @param {boolean} erase @returns {Gesture | null} */
function polygon(app, start, erase) {
  /** @param {Pixel} a @param {Pixel} b */
  const near = (a, b) => app.viewport.apart(a, b) <= CLOSING_PX;
  const corners = app.draft?.points.slice(0, -1) ?? [];
  if (corners.length >= 3 && (near(start, corners[0]) || near(start, corners[corners.length - 1]))) {
    closePolygon(app);
    return null;
  }
  const draft = app.draft ?? newShape(app, erase);
  draft.points = [...corners, start, start];
  app.set({ draft });
  return {
    move(pixels) {
      for (const pixel of pixels) {
        if (!near(pixel, draft.points[draft.points.length - 2])) draft.points.splice(-1, 1, pixel, pixel);
      }
    },
    end() {
      // A lasso that comes back to its start is closed.
      const { points } = draft;
      if (draft.type === "region" && !corners.length && points.length > 4 && near(start, app.hover ?? points[1]))
        closePolygon(app);
    },
    cancel: () => dropCorner(app),
  };
}

/** @param {App} app */
function commitDraft(app) {
  const { draft } = app;
  app.set({ draft: null });
  if (draft) app.act(draft);
}

/** @param {App} app */
export function closePolygon(app) {
  if (app.shape !== "polygon" || !app.draft || app.draft.points.length < 4) return;
  app.draft.points.pop();
  commitDraft(app);
}

/** @param {App} app */
export function dropCorner(app) {
  app.draft?.points.splice(-2, 1);
  app.set({ draft: app.draft && app.draft.points.length > 1 ? app.draft : null });
}

/** Whether this press is the second of a double click. @param {App} app @param {Pixel} pixel */
export function isRepeat(app, pixel) {
  const [last, time] = [lastClicks.get(app), performance.now()];
  lastClicks.set(app, { pixel, time });
  return !!last && time - last.time < DOUBLE_CLICK_MS && app.viewport.apart(pixel, last.pixel) <= CLOSING_PX;
}

/** @param {App} app @param {Pixel} pixel @returns {Gesture | null} */
function accept(app, pixel) {
  if (isRepeat(app, pixel)) return null; // the first click has changed the region already
  app.set({ overlay: true });
  const action = { type: "accept", ...app.pane.where, pixel, view: app.pane.view, hidden: app.hidden };
  return { move() {}, end: () => app.viewport.holds(pixel) && app.act(action), cancel() {} };
}

/** A cut, a join, a delete or an add. It leaves whole, when the pen lifts. @param {App} app @param {Pixel} start @returns {Gesture | null} */
function editObjects(app, start) {
  if (isRepeat(app, start) && ["delete", "add"].includes(app.tool)) return null;
  const how = /** @type {Stroke["how"]} */ (app.tool);
  const where = { gesture: uniqueId(), ...app.pane.where };
  /** @type {Stroke} */
  const draft = { type: "edit", ...where, paint: null, points: [start], how };
  app.set({ draft, overlay: true, mode: "labels" });
  return {
    move(pixels) {
      for (const pixel of pixels) if (distance(pixel, draft.points[draft.points.length - 1])) draft.points.push(pixel);
    },
    end() {
      if (app.draft !== draft) return; // Escape has dropped it
      // A hand that shakes during a click has drawn no outline.
      const clicked = how === "add" && draft.points.every((pixel) => app.viewport.apart(pixel, start) < 4);
      app.set({ draft: null });
      app.act({
        type: "edit",
        ...where,
        how,
        value: app.value,
        hidden: app.hidden,
        points: clicked ? [start] : draft.points,
      });
    },
    cancel: () => app.set({ draft: null }),
  };
}

/** @param {App} app @param {Pixel} start @returns {Gesture} */
export function moveCrosshair(app, start) {
  const { pane } = app;
  /** @type {Gesture["move"]} */
  const move = (pixels) => app.moveTo(pane.voxelOf(pixels[pixels.length - 1]));
  move([start]);
  return { move, end() {}, cancel() {} };
}

/** Take back the last corner of an open polygon, or else the last step. @param {App} app */
export function undo(app) {
  if (app.draft) dropCorner(app);
  else app.act({ type: "undo" });
}

/** @param {App} app @param {Pixel} pixel @param {boolean} erase Whether any tool should rub out. @param {MouseEvent} press */
export function begin(app, pixel, erase, press) {
  if (app.tool === "select")
    return isRepeat(app, pixel) && openProposal(app) && !erase
      ? null
      : select(app, pixel, erase || press.altKey, press.shiftKey);
  if (app.shape === "polygon") return polygon(app, pixel, erase);
  if (app.shape === "rectangle" || app.shape === "ellipse") return rectangle(app, pixel, erase);
  if (app.editing && !erase) return editObjects(app, pixel);
  if (app.tool === "accept" && !erase) return accept(app, pixel);
  return brush(app, pixel, erase || app.tool === "eraser");
}
