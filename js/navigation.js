/** The rows for moving through slices and through images; each shows only where there are several. */

/** @import { App } from "./app.js" */
import { box, button, el, live, slider, when } from "./dom.js";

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

/** @param {App} app */
export function sliceBar(app) {
  const last = () => (app.image?.extent[0] ?? 1) - 1;
  const input = slider(app, {
    label: "Slice",
    range: [0, 1e9, 1],
    get: () => app.slice,
    set: (z) => app.showSlice(z),
  });
  const ticks = box("ticks");
  app.watch(
    () => ({ marked: app.state?.markedSlices ?? [], end: last() }),
    ({ marked, end }) => {
      input.max = String(end);
      input.valueAsNumber = app.slice;
      ticks.replaceChildren(
        ...marked.map((z) => {
          const tick = el("button", {
            type: "button",
            "aria-label": `Marked slice ${z}`,
            title: `Slice ${z} has marks`,
          });
          tick.style.left = `${(100 * z) / (end || 1)}%`;
          tick.addEventListener("click", () => app.showSlice(z));
          return tick;
        }),
      );
    },
  );
  const bar = box(
    "bar",
    button(app, {
      label: "Previous slice",
      icon: "previous",
      tip: "Previous slice (↓)",
      click: () => app.showSlice(app.slice - 1),
      enabled: () => app.slice > 0,
    }),
    box("track", input, ticks),
    button(app, {
      label: "Next slice",
      icon: "next",
      tip: "Next slice (↑)",
      click: () => app.showSlice(app.slice + 1),
      enabled: () => app.slice < last(),
    }),
    live(app, "place", () => `slice ${app.slice} of 0–${last()}`),
  );
  return when(app, last, bar);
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
