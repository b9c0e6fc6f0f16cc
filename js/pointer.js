/** Mouse, pen, touch and wheel on the stage. */

/** @import { App } from "./app.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Pixel } from "./protocol" */
/** @import { Gesture } from "./tools.js" */
import { begin, moveCrosshair } from "./tools.js";

const MIDDLE_BUTTON = 1;
/** The right button, and the far end of a pen. */
const ERASING_BUTTONS = [2, 5];
/** A finger that moves less than this has tapped; a mouse or a pen, half of it. */
const TAP_PX = 8;

/**
 * A gesture that begins only once the pointer has moved, so that a mere click does nothing.
 * @param {() => Gesture | null} start @param {(pixel: Pixel) => boolean} moved @returns {Gesture}
 */
function dragOnly(start, moved) {
  /** @type {Gesture | null | undefined} */
  let gesture;
  return {
    move(pixels, even) {
      if (gesture === undefined && pixels.some(moved)) gesture = start();
      gesture?.move(pixels, even);
    },
    end: () => gesture?.end(),
    cancel: () => gesture?.cancel(),
  };
}

/** @param {App} app @param {Pane} pane @param {HTMLElement} root @param {HTMLElement} stage */
export function listenToPointers(app, pane, root, stage) {
  const { viewport } = pane;
  /** Where each pointer that is down was last. @type {Map<number, [number, number]>} */
  const down = new Map();
  /** @type {{ pointer: number, kind: string, gesture: Gesture } | null} */
  let active = null;
  const focused = () => root.matches(":focus-within");
  /** A shape in the making holds the pointer in its pane. */
  const elsewhere = () => app.pane !== pane && (app.draft || app.drawing);
  const focus = () => root.focus({ preventScroll: true });

  /** @param {MouseEvent} event @returns {[number, number]} */
  function pointOf({ clientX, clientY }, { left, top, bottom, width } = stage.getBoundingClientRect()) {
    const zoom = viewport.width / width; // slide shows scale the page
    return [(clientX - left) * zoom, (pane.flipped ? bottom - clientY : clientY - top) * zoom];
  }

  /** @param {"end" | "cancel"} how */
  function finish(how) {
    const gesture = active?.gesture;
    active = null;
    gesture?.[how]();
  }

  stage.addEventListener("pointerdown", (event) => {
    const touch = event.pointerType === "touch";
    if (touch && active?.kind === "pen") return; // a resting hand
    if (elsewhere()) return;
    app.set({ pane, playing: false, tapped: false });
    // A click that only focuses the widget, or closes a card, leaves no dot.
    const focusing = !focused() || root.querySelector(":popover-open");
    if (!touch) {
      // A pen that follows a resting hand takes over from it.
      finish(active?.kind === "touch" ? "cancel" : "end");
      down.clear();
      focus();
    }
    const from = pointOf(event);
    down.set(event.pointerId, from);
    stage.setPointerCapture(event.pointerId);
    if (down.size > 1) finish("cancel");
    else if (
      app.shown.length > 1 &&
      !app.panning &&
      event.button !== MIDDLE_BUTTON &&
      (app.tool === "crosshair" || event.ctrlKey || event.metaKey)
    ) {
      active = {
        pointer: event.pointerId,
        kind: event.pointerType,
        gesture: moveCrosshair(app, viewport.pixelAt(...from)),
      };
    } else if (event.button !== MIDDLE_BUTTON && !app.panning && app.tool !== "pan" && pane.showing) {
      const pixel = viewport.pixelAt(...from);
      const start = () => begin(app, pixel, ERASING_BUTTONS.includes(event.button), event);
      /** @param {Pixel} to */
      const moved = (to) => viewport.apart(to, pixel) >= TAP_PX / (touch ? 1 : 2);
      const gesture = focusing ? dragOnly(start, moved) : start();
      active = gesture && { pointer: event.pointerId, kind: event.pointerType, gesture };
      if (!active) down.clear();
    }
    app.set({ hover: viewport.pixelAt(...from), notices: [] });
  });

  stage.addEventListener("pointermove", (event) => {
    if (elsewhere()) return;
    const bounds = stage.getBoundingClientRect();
    const [x, y] = pointOf(event, bounds);
    const before = down.get(event.pointerId);
    if (active?.pointer === event.pointerId) {
      const events = event.getCoalescedEvents?.() ?? [];
      active.gesture.move(
        [...events, event].map((each) => viewport.pixelAt(...pointOf(each, bounds))),
        event.shiftKey,
      );
    } else if (before) {
      const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
      if (other) {
        const [was, is] = [before, [x, y]].map((p) => Math.hypot(p[0] - other[0], p[1] - other[1]));
        viewport.zoom(is / was || 1, (before[0] + other[0]) / 2, (before[1] + other[1]) / 2);
      }
      viewport.pan((x - before[0]) / down.size, (y - before[1]) / down.size);
    }
    if (before) down.set(event.pointerId, [x, y]);
    const hover = viewport.pixelAt(x, y);
    if (app.shape === "polygon") app.draft?.points.splice(-1, 1, hover);
    // A pen hovers before it touches, in time to stop the page from scrolling under it.
    stage.classList.toggle("jsg-pen", event.pointerType === "pen");
    app.set({ hover, pane });
  });

  stage.addEventListener("pointerup", (event) => {
    if (!down.delete(event.pointerId)) return;
    focus();
    if (active?.pointer !== event.pointerId) return;
    active.gesture.move([viewport.pixelAt(...pointOf(event))], event.shiftKey);
    finish("end");
  });

  for (const type of /** @type {const} */ (["pointercancel", "lostpointercapture"])) {
    stage.addEventListener(type, (event) => {
      if (event.target !== stage) return;
      down.delete(event.pointerId);
      // The browser takes a finger away to scroll the page. Any other stroke that is cut short is kept.
      if (active?.pointer === event.pointerId) finish(active.kind === "touch" && !focused() ? "cancel" : "end");
    });
  }

  stage.addEventListener("pointerleave", () => {
    if (app.pane === pane) app.set({ hover: null, pane: app.draft || app.drawing ? pane : app.panes[0] });
  });
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  stage.addEventListener(
    "wheel",
    (event) => {
      if (!focused()) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      // A pinch on a trackpad arrives as small steps with Ctrl held.
      viewport.zoom(
        Math.exp(-Math.max(-0.5, Math.min(pixels * (event.ctrlKey ? 0.01 : 0.002), 0.5))),
        ...pointOf(event),
      );
      if (!elsewhere()) app.set({ pane, hover: viewport.pixelAt(...pointOf(event)), tapped: false });
    },
    { passive: false },
  );
}
