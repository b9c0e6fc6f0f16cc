/** The drawing area: the picture, the overlay, the marks, and the ink that is on its way to the kernel. */

/** @import { App } from "./app.js" */
/** @import { Colouring } from "./colors.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Tile } from "./tiles.js" */
/** @import { Pixel, Stroke } from "./protocol" */
import {
  classColouring,
  coloured,
  marksColouring,
  outsideColouring,
  palette,
  pictureColouring,
  rampColouring,
} from "./colors.js";
import { crosshair } from "./crosshair.js";
import { box, el, when } from "./dom.js";
import { drawClicks, drawInk } from "./ink.js";
import { changedRows, drawObjects, drawOutlines } from "./outline.js";
import { asTile } from "./select.js";
import { placeOf, tileNames } from "./tiles.js";

/** The last slice or image stays up this long while the next one loads, so that stepping does not flash. */
const LINGER_MS = 250;
/** How much is taken from a preview, or from an earlier result, that stands in for the overlay. */
const FADING = 0.55;
const DRAWING_OPACITY = 0.9;
/** Thin lines need about twice the opacity of a tint to be read. */
const LINE_OPACITY = 2.2;

/** Stripes that show on any picture, for where there is no result yet. */
function hatching() {
  const context = /** @type {CanvasRenderingContext2D} */ (el("canvas", { width: 16, height: 16 }).getContext("2d"));
  context.fillStyle = "#0006";
  context.fillRect(0, 0, 16, 16);
  context.strokeStyle = "#fffa";
  context.lineWidth = 2;
  context.stroke(new Path2D("M-8 16L16 -8M0 24L24 0"));
  return /** @type {CanvasPattern} */ (context.createPattern(context.canvas, "repeat"));
}

/** @param {App} app @param {Pane} pane */
export function stage(app, pane) {
  const [{ tiles }, { viewport }] = [app, pane];
  const canvases = ["picture", "outside", "overlay", "objects", "marks", "proposal", "ink"].map((layer) =>
    el("canvas", { "data-layer": layer }),
  );
  const [picture, outside, overlay, objects, marks, proposal, ink] = canvases.map(
    (c) => /** @type {CanvasRenderingContext2D} */ (c.getContext("2d")),
  );
  canvases[0].setAttribute("role", "img");
  canvases[0].setAttribute("aria-label", "The image, with its marks and segmentation");
  // The sheet is the part of the stage that the image covers.
  const sheet = box("sheet", ...canvases);
  const ring = box("ring");
  const doubt = box("doubt");
  const element = box("stage", sheet, crosshair(app, pane), doubt, ring);

  const observer = new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width || !contentRect.height) return; // a hidden cell
    viewport.resize(contentRect.width, contentRect.height);
    app.set();
  });
  observer.observe(element);
  app.signal.addEventListener("abort", () => observer.disconnect());
  window.addEventListener("resize", () => app.set(), { signal: app.signal }); // the pixel ratio may differ
  app.watch(
    () => (app.image ? `${viewport.cols} / ${viewport.rows * viewport.aspect}` : ""),
    (shape) => shape && element.style.setProperty("--shape", shape),
  );
  app.watch(
    () => pane.flipped,
    (flipped) => element.classList.toggle("jsg-flipped", flipped),
  );

  /** The sheet, and the image's corner on it, in device pixels. */
  function layout() {
    const ratio = devicePixelRatio;
    const [x, y, scale] = [viewport.x * ratio, viewport.y * ratio, viewport.scale * ratio];
    const rowScale = scale * viewport.aspect;
    const [left, top] = [Math.max(0, Math.round(x)), Math.max(0, Math.round(y))];
    const width = Math.max(1, Math.round(Math.min(viewport.width * ratio, x + viewport.cols * scale)) - left);
    const height = Math.max(1, Math.round(Math.min(viewport.height * ratio, y + viewport.rows * rowScale)) - top);
    return { ratio, left, top, width, height, x: x - left, y: y - top, scale, rowScale };
  }

  let shownAt = 0;
  let placed = "";
  /** Redraw a canvas when the view has moved or what `select` returns has changed.
   * @param {CanvasRenderingContext2D} context @param {() => unknown} select @param {() => void} draw
   * @param {boolean} clears Whether `draw` starts from a blank canvas. */
  function layer(context, select, draw, clears = true) {
    /** @type {unknown} */
    let last = null;
    app.watch(
      () => {
        if (!app.shown.includes(pane)) return last;
        if (pane.showing) shownAt = performance.now();
        else if (performance.now() - shownAt < LINGER_MS && last) {
          app.set();
          return last;
        }
        last = [layout(), app.image && select()];
        return last;
      },
      () => {
        const { ratio, left, top, width, height } = layout();
        const place = `left:${left / ratio}px;top:${top / ratio}px;width:${width / ratio}px;height:${height / ratio}px`;
        if (place !== placed) sheet.style.cssText = place;
        placed = place;
        if (context.canvas.width !== width || context.canvas.height !== height) {
          Object.assign(context.canvas, { width, height });
        }
        if (clears) context.clearRect(0, 0, width, height);
        if (app.image || !clears) draw();
      },
    );
  }

  /** @param {{ plane: string, level: number }} which */
  const covering = ({ plane, level }) => tiles.covering(plane, level, viewport);
  /** @param {{ plane: string, level: number }} which */
  const versions = (which) => covering(which).map((tile) => [tile.plane, tile.step, tile.top, tile.left, tile.version]);
  const shownClasses = () => app.classes.filter(({ value }) => !app.hidden.includes(value));
  // Around selected objects the picture stays as it is, since the next one is to be found there.
  const tinted = () => shownClasses().filter(({ value }) => !app.selectedOnly || app.counted.includes(value));

  /** Left, top, width and height in whole device pixels, so that neighbouring tiles leave no seam.
   * @param {ReturnType<typeof placeOf>} tile @returns {[number, number, number, number]} */
  function boxOf({ top, left, rows, cols, step }) {
    const { x, y, scale, rowScale } = layout();
    const [x0, x1] = [left, left + cols * step].map((col) => Math.round(x + col * scale));
    const [y0, y1] = [top, top + rows * step].map((row) => Math.round(y + row * rowScale));
    return [x0, y0, x1 - x0, y1 - y0];
  }

  /** @param {CanvasRenderingContext2D} context @param {{ plane: string, level: number }} which @param {Colouring} colouring */
  function drawTiles(context, which, colouring) {
    const scale = Math.min(layout().scale, layout().rowScale);
    for (const tile of covering(which)) {
      const [size, place] = [scale * tile.step, boxOf(tile)];
      context.clearRect(...place);
      if (!tile.data.byteLength) continue;
      // Enlarged pixels are crisp squares. Below 2× they would be uneven ones, which spoils a photo.
      context.imageSmoothingEnabled = size < 1 || !!tile.shares || (context === picture && (size < 2 || tile.step > 1));
      // Below half size, the quickest way skips pixels, and so loses or thickens fine lines.
      context.imageSmoothingQuality = size < 0.5 ? "medium" : "low";
      context.drawImage(coloured(tile, colouring), ...place);
    }
  }

  /** The tiles of the overlay on show that are not the result's own. */
  function unsolved() {
    const { plane, level } = pane.planes.map;
    return tileNames(plane, level, viewport).filter((name) => tiles.get(name)?.pending ?? app.unsolved.includes(name));
  }

  const stripes = hatching();
  function markUnsolved() {
    overlay.save();
    for (const name of unsolved()) {
      const standsIn = tiles.get(name)?.data.byteLength;
      overlay.globalCompositeOperation = standsIn ? "destination-out" : "source-over";
      overlay.fillStyle = standsIn ? `rgb(0 0 0 / ${FADING})` : stripes;
      overlay.fillRect(...boxOf(placeOf(name, app.extent)));
    }
    overlay.restore();
  }

  const strokes = () =>
    /** @type {Stroke[]} */ ([...app.link.pending, app.draft]).filter(
      (stroke) => stroke?.points && String(stroke.type) !== "select" && pane.has(stroke),
    );

  /** @param {Stroke[]} some */
  const progressOf = (some) => some.map((s) => [s.gesture, s.paint, s.points.length, s.points.at(-1), s.points[2]]);
  const erasures = () => strokes().filter(({ type, paint }) => !paint && ["brush", "polygon"].includes(type));
  const mixture = () =>
    app.channels.map((i) => ({
      color: app.channelStyles[i].on ? app.channelStyles[i].color : "#000000",
      range: app.rangeOf(i),
    }));

  layer(
    picture,
    () => [versions(pane.planes.picture), mixture()],
    () => app.image && drawTiles(picture, pane.planes.picture, pictureColouring(app.image.dtype, mixture())),
  );
  layer(
    outside,
    () => app.masked && versions(pane.planes.outside),
    () => app.masked && drawTiles(outside, pane.planes.outside, outsideColouring),
  );
  when(app, () => app.masked, outside.canvas);
  layer(
    overlay,
    () => app.overlay && [versions(pane.planes.map), unsolved(), app.outlined, tinted()],
    () => {
      if (!app.overlay) return;
      if (app.mode !== "labels") drawTiles(overlay, pane.planes.map, rampColouring(app.mode));
      else if (!app.outlined) drawTiles(overlay, pane.planes.map, classColouring(tinted()));
      else
        drawOutlines(
          overlay,
          covering(pane.planes.map),
          layout(),
          palette(tinted()),
          Math.round(1.5 * devicePixelRatio),
        );
      markUnsolved();
    },
  );
  const showsObjects = () => app.counting && app.overlay && app.mode === "labels";
  const objectsStyle = () => [shownClasses(), app.coloured, app.highlighted.version, app.tracks.version];
  let drawn = { basis: "", tiles: /** @type {Tile[]} */ ([]), lit: 0 };
  layer(
    objects,
    () => showsObjects() && [versions(pane.planes.objects), app.litObject, objectsStyle()],
    () => {
      const tiles = app.image && showsObjects() ? covering(pane.planes.objects) : [];
      const places = tiles.map(({ plane, step, top, left }) => [plane, step, top, left]);
      const now = { basis: JSON.stringify([layout(), objectsStyle(), places]), tiles, lit: app.litObject };
      const tracks = app.tracks.byImage.get(app.image?.index ?? 0);
      const style = { coloured: app.coloured, lit: now.lit, keys: app.highlighted.keys, tracks };
      // An edit, or the pointer's move to another object, redraws only the rows that it changes.
      const rows = now.basis === drawn.basis ? changedRows([drawn, now], layout()) : undefined;
      if (showsObjects()) drawObjects(objects, tiles, layout(), palette(shownClasses()), style, rows);
      drawn = now;
    },
    false,
  );
  when(app, showsObjects, objects.canvas);
  app.watch(
    () => Math.min(1, LINE_OPACITY * app.opacity),
    (opacity) => objects.canvas.style.setProperty("opacity", String(opacity)),
  );
  layer(
    marks,
    () => [versions(pane.planes.seeds), shownClasses(), progressOf(erasures())],
    () => {
      drawTiles(marks, pane.planes.seeds, marksColouring(shownClasses()));
      for (const stroke of erasures()) drawInk(marks, stroke, layout());
    },
  );
  function proposing() {
    const own = app.proposal && pane.has(app.proposal) ? app.proposal : null;
    const clicks = app.link.pending.filter(
      (action) => action.type === "select" && pane.has(/** @type {object} */ (action)),
    );
    const preview = app.preview && pane.has(app.preview) ? app.preview.outline : null;
    return own || preview || clicks.length ? { own, clicks, preview } : null;
  }
  layer(proposal, proposing, () => {
    const { own, clicks = [], preview } = proposing() ?? {};
    const outline = own?.outline ?? preview;
    const style = { coloured: false, lit: 1, keys: own ? new Set([1]) : null };
    if (outline)
      drawObjects(proposal, [asTile(outline, own?.value ?? app.objectValue)], layout(), palette(app.classes), style);
    for (const said of [own ?? {}, ...clicks]) drawClicks(proposal, /** @type {object} */ (said), layout());
  });
  when(app, proposing, proposal.canvas);
  layer(
    ink,
    () => progressOf(strokes()),
    () => {
      for (const stroke of strokes()) drawInk(ink, stroke, layout(), stroke === app.draft);
    },
  );
  app.watch(
    // Nobody paints blind: the marks show for as long as the brush is down.
    () => Math.min(1, Math.max(app.drawing ? DRAWING_OPACITY : 0, app.overlay ? LINE_OPACITY * app.opacity : 0)),
    (opacity) => marks.canvas.style.setProperty("opacity", String(opacity)),
  );
  app.watch(
    () => Math.min(1, app.opacity * (app.mode === "labels" ? (app.outlined ? LINE_OPACITY : 1) : 1.8)),
    (opacity) => overlay.canvas.style.setProperty("opacity", String(opacity)),
  );

  /** @param {HTMLElement} circle @param {() => { pixel: Pixel, radius: number } | null} select */
  function follow(circle, select) {
    app.watch(
      () => {
        const spot = select();
        const size = spot ? ((2 * spot.radius + 1) * viewport.scale) / pane.sizes[1] : 0;
        return spot && [...viewport.pointOf(spot.pixel), size];
      },
      (place) => {
        circle.hidden = !place;
        if (!place) return;
        const [x, y, size] = place;
        circle.style.cssText = `width:${size}px;height:${size}px;translate:${x - size / 2}px ${y - size / 2}px`;
      },
    );
  }
  const brushing = () => app.brushing && !app.panning && app.pane === pane;
  follow(ring, () => (app.hover && brushing() ? { pixel: app.hover, radius: app.radius } : null));
  follow(doubt, () => app.spot && { pixel: pane.pixelOf(app.spot.voxel), radius: app.spot.radius });
  app.watch(
    () => (app.panning ? "pan" : app.tool),
    (tool) => element.setAttribute("data-tool", tool),
  );
  return element;
}
