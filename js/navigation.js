/** The rows for moving through slices and through images; each shows only where there are several. */

/** @import { App } from "./app.js" */
import { box, button, el, live, slider, when } from "./dom.js";

/** @param {App} app */
const isDone = (app) => app.state?.done.includes(app.state.index) ?? false;

/** @param {App} app */
export function toggleDone(app) {
  if (app.state && app.state.count > 1) app.act({ type: "done", image: app.state.index, done: !isDone(app) });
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
  const [index, count] = [() => app.state?.index ?? 0, () => app.state?.count ?? 1];
  const list = el("select", { "aria-label": "Image", title: "✓ done, • has marks" });
  list.addEventListener("change", () => {
    app.act({ type: "show", image: list.selectedIndex });
  });
  app.watch(
    () => [app.names.length, app.state?.done, app.state?.marked],
    () => {
      const [done, marked] = [new Set(app.state?.done), new Set(app.state?.marked)];
      list.replaceChildren(
        ...app.names.map((name, i) => el("option", {}, name + (done.has(i) ? "  ✓" : marked.has(i) ? "  •" : ""))),
      );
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
    click: () => toggleDone(app),
    pressed: () => isDone(app),
  });
  done.classList.add("jsg-done");
  const bar = box(
    "bar",
    button(app, {
      label: "Previous image",
      icon: "previous",
      tip: "Previous image (←)",
      click: () => app.stepImage(-1),
      enabled: () => index() > 0,
    }),
    list,
    button(app, {
      label: "Next image",
      icon: "next",
      tip: "Next image (→)",
      click: () => app.stepImage(1),
      enabled: () => index() < count() - 1,
    }),
    live(app, "place", () => `${index() + 1} of ${count()} · ${app.state?.done.length} done`),
    done,
  );
  return when(app, () => count() > 1, bar);
}
