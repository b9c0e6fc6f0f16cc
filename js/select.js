/** The Select tool: clicks and a box propose an object, which is then kept or dropped. */

/** @import { App } from "./app.js" */
/** @import { Action, Outline, Pixel, Stroke } from "./protocol" */
/** @import { Tile } from "./tiles.js" */
/** @import { Gesture } from "./tools.js" */
import { box, button, live, when } from "./dom.js";
import { keepUp, pause } from "./errands.js";
import { uniqueId } from "./link.js";
import { clamp } from "./viewport.js";

/** A drag that is shorter than this is a click. */
const CLICK_PX = 6;
/** The view rests this long before the kernel prepares it, and the pointer this long before its preview is asked for. */
const [REST_MS, DWELL_MS] = [150, 30];
/** A preview stays while the pointer is on it, or this near to where it was made. */
const PREVIEW_PX = 12;

/** @param {Outline} outline @param {Pixel} pixel */
function covers({ top, left, rows, cols, step, edges }, pixel) {
  const [row, col] = [Math.floor((pixel[0] - top) / step), Math.floor((pixel[1] - left) / step)];
  if (row < 0 || col < 0 || row >= rows || col >= cols) return false;
  return edges.findLastIndex((edge) => edge <= row * cols + col) % 2 === 0;
}

/** An outline as a tile of objects that holds one, with the key 1. @param {Outline} outline @param {number} value */
export function asTile({ edges, ...place }, value) {
  const values = new Uint32Array(place.rows * place.cols);
  for (let i = 0; i < edges.length; i += 2) values.fill(256 + value, edges[i], edges[i + 1]);
  return /** @type {Tile} */ ({ ...place, plane: "", version: 0, data: values.buffer, values });
}

/** The proposal that is open once the kernel has had every action, or the click that opens it. @param {App} app */
export function openProposal({ link, proposal }) {
  const last = link.pending.findLast(({ type }) => !["undo", "redo", "configure", "save"].includes(type));
  return last ? (last.type === "select" ? last : null) : proposal;
}

/** @param {App} app */
export function keepProposal(app) {
  if (openProposal(app)) app.act({ type: "keep" });
}

/** @param {App} app */
export const dropProposal = (app) => app.act({ type: "drop", image: app.index });

/** Whether a click at this pixel would take from the proposal. @param {App} app @param {Pixel} pixel */
function takesAway(app, pixel) {
  const { proposal, pane } = app;
  return !!(openProposal(app) && proposal?.outline && pane.has(proposal) && covers(proposal.outline, pixel));
}

/**
 * @param {App} app @param {Pixel} start @param {boolean} away Whether the click is on what is not the object.
 * @param {boolean} fresh Whether it starts the next object. @returns {Gesture}
 */
export function select(app, start, away, fresh) {
  const { pane, viewport } = app;
  const where = { gesture: uniqueId(), ...pane.where };
  let end = start;
  const dragged = () => !away && viewport.apart(start, end) > CLICK_PX;
  /** @returns {Record<string, unknown> | null} */
  function prompts() {
    if (!dragged()) {
      const outside = away || (!fresh && takesAway(app, start));
      // On an earlier click of the other kind, it takes that one's place.
      const others = (!fresh && openProposal(app) && app.proposal?.[outside ? "points" : "outside"]) || [];
      const pixel = others.find((other) => viewport.apart(other, start) <= CLICK_PX) ?? start;
      return viewport.holds(pixel) ? { [outside ? "outside" : "points"]: [pixel], fresh: fresh && !away } : null;
    }
    const [[top, bottom], [left, right]] = [viewport.rows, viewport.cols].map((length, axis) =>
      [Math.min(start[axis], end[axis]), Math.max(start[axis], end[axis]) + 1].map((at) => clamp(at, 0, length)),
    );
    return top < bottom && left < right ? { box: [top, left, bottom, right] } : null;
  }
  return {
    move(pixels) {
      end = pixels[pixels.length - 1];
      /** @type {Stroke} */
      const draft = {
        type: "edit",
        ...where,
        paint: null,
        points: [start, [start[0], end[1]], end, [end[0], start[1]], start],
      };
      app.draft = dragged() ? draft : null;
    },
    end() {
      const said = dragged() && !app.draft ? null : prompts();
      const value = app.objectValue;
      app.set({ draft: null, preview: null });
      if (!said) return;
      // The histogram would open beside the image, and move it from under the pointer.
      app.set({
        value,
        showsHistogram: app.showsHistogram && app.counting,
        hidden: app.hidden.filter((own) => own !== value),
      });
      app.act({ type: "select", ...where, view: pane.view, value, ...said });
      if (app.shown.length > 1 && said.points) app.moveTo(pane.voxelOf(start));
    },
    cancel: () => app.set({ draft: null }),
  };
}

/** Leaving a proposal keeps it. @param {App} app @param {HTMLElement} root */
function keepWhenLeft(app, root) {
  /** @param {Action | NonNullable<App["proposal"]>} open */
  const isCurrent = (open) =>
    ["select", "pan"].includes(app.tool) &&
    open.value === app.value &&
    app.shown.some((pane) => pane.has(/** @type {object} */ (open)));
  app.watch(
    () => [app.tool, app.value, app.position, app.axis, app.linked, app.sheet],
    () => {
      const open = openProposal(app);
      if (open && (app.sheet || !isCurrent(open))) queueMicrotask(() => keepProposal(app));
    },
  );
  // So that a cell that is run next finds what is on screen.
  root.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget instanceof Node && !root.contains(relatedTarget)) keepProposal(app);
  });
}

/** Have the kernel prepare what is on screen and the next image; and with SAM, preview the next click. @param {App} app */
function lookAhead(app) {
  const ready = () => app.image && app.viewport.width && app.state;
  const subject = () => {
    if (!ready() || !(app.tool === "select" || (app.state?.sam && !app.state.solvable))) return null;
    const following = app.place + 1 < (app.state?.count ?? 1) ? app.imageAt(app.place + 1) : null;
    return { errand: { type: "prepare", ...app.pane.where, view: app.pane.view, following }, sam: app.state?.sam };
  };
  keepUp(app, subject, async (wanted) => {
    await pause(REST_MS);
    return JSON.stringify(wanted) === JSON.stringify(subject()) && app.errands.ask(wanted.errand);
  });

  function pointed() {
    const { hover, pane } = app;
    const idle = app.tool === "select" && app.state?.sam && !app.draft && !app.panning && !openProposal(app);
    return idle && hover && pane.viewport.holds(hover) ? { ...pane.where, view: pane.view, pixel: hover } : null;
  }
  keepUp(app, pointed, async () => {
    await pause(DWELL_MS);
    const asked = pointed();
    if (!asked) return false;
    const { value } = await app.errands.ask({ type: "preview", ...asked }, DWELL_MS);
    app.set({ preview: value ? { ...asked, outline: /** @type {Outline} */ (value) } : null });
    if (value) return;
    await pause(10 * REST_MS); // SAM has not seen this view yet
    return false;
  });
  app.watch(
    () => {
      const [now, { preview }] = [pointed(), app];
      if (!preview) return false;
      return !(
        now &&
        (covers(preview.outline, now.pixel) || app.viewport.apart(now.pixel, preview.pixel) < PREVIEW_PX)
      );
    },
    (stale) => stale && app.set({ preview: null }),
  );
}

/** The options of the tool, which show only while it is chosen. @param {App} app @param {HTMLElement} root */
export function selectBar(app, root) {
  keepWhenLeft(app, root);
  lookAhead(app);
  const isOpen = () => !!openProposal(app);
  const words = live(app, "words", () =>
    isOpen()
      ? "Click outside it to add, inside it to take away. Shift-click, or drag a box, for the next"
      : `Click an object of “${app.classes.find(({ value }) => value === app.objectValue)?.name}”, or drag a box around it`,
  );
  const flags = box(
    "flags",
    button(app, { label: "Drop", tip: "Drop this object (Escape)", click: () => dropProposal(app), enabled: isOpen }),
    button(app, {
      label: "Keep",
      icon: "check",
      text: true,
      tip: "Keep this object (Enter)",
      click: () => keepProposal(app),
      enabled: isOpen,
    }),
  );
  return when(app, () => app.tool === "select", box("bar jsg-select", words, flags));
}
