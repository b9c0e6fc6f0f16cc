/** What floats over the image: progress or a hint, a colour scale, and notices. None of it takes a stroke. */

/** @import { App } from "./app.js" */
/** @import { Notice } from "./protocol" */
import { RAMPS } from "./colors.js";
import { box, button, counted, el, live, when } from "./dom.js";
import { OBJECT_TOOLS } from "./objects.js";

/** @param {App} app */
function progress({ link, state }) {
  if (link.gone) return null;
  if (link.stalled) {
    const count = new Set(link.pending.map((action) => action.gesture ?? action)).size;
    return `Waiting for the kernel${count ? `, with ${counted(count, "change")} to apply` : ""}…`;
  }
  return state ? state.activity : "Connecting to the kernel…";
}

/** What to do now that the kernel is gone. @param {App} app @returns {Notice} */
function kernelGone(app) {
  const count = new Set(
    app.link.pending
      .filter(({ points, type }) => points && !["edit", "select"].includes(type))
      .map(({ gesture }) => gesture),
  ).size;
  const fate = app.unsentKept ? "kept in this browser until then" : "not saved";
  const text = `The kernel is gone. Run the cell again to go on.${count ? ` ${counted(count, "stroke")} ${fate}.` : ""}`;
  return { id: text, kind: "error", text };
}

/** @param {App} app */
function hint(app) {
  if (app.sheet || app.tool === "select") return "";
  if (app.draft && app.shape === "polygon") return "Click the first corner or press Enter to close the polygon";
  const edit = OBJECT_TOOLS.find(({ tool }) => tool === app.tool);
  if (edit && app.state?.solvable) return app.draft || app.state.layers.includes("pins") ? "" : edit.tip;
  if (app.tool === "region") return app.masked || app.draft ? "" : "Draw around the part to segment and measure";
  if (!app.overlay && app.state?.solvable && app.drawing) return "The overlay and the marks are hidden: S shows them";
  return app.state && !app.link.gone && !app.state.solvable && !app.link.pending.length
    ? "Paint a stroke on each class: pick one above, or press its digit"
    : "";
}

/** @param {App} app */
function scale(app) {
  const ramp = box("ramp");
  app.watch(
    () => app.mode,
    (mode) => mode !== "labels" && ramp.style.setProperty("--stops", RAMPS[mode].join()),
  );
  const title = live(app, "name", () =>
    app.mode === "probability" ? `Probability of ${app.selected?.name}` : "Uncertainty",
  );
  return when(app, () => app.overlay && app.mode !== "labels" && !app.sheet, box("pill", title, "0", ramp, "1"));
}

/** @param {App} app */
function notices(app) {
  const list = el("div", { class: "jsg-notices", role: "alert" });
  /** @type {Set<string>} */
  const dismissed = new Set();
  app.watch(
    () =>
      (app.link.gone ? [kernelGone(app)] : [...(app.state?.notices ?? []), ...app.notices]).filter(
        ({ id }) => !dismissed.has(id),
      ),
    (shown) => {
      // A fault that was dismissed shows again if it goes away and comes back.
      for (const id of dismissed) if (!app.state?.notices.some((notice) => notice.id === id)) dismissed.delete(id);
      list.replaceChildren(
        ...shown.map(({ id, kind, text, offer }) => {
          const notice = el(
            "div",
            { class: "jsg-notice", "data-kind": kind },
            el("span", { class: kind === "error" ? "jsg-text" : "" }, text),
          );
          if (offer) {
            const [label, type] = offer;
            const click = () => (type === "start_over" ? app.set({ confirming: true }) : app.act({ type }));
            notice.append(button(app, { label, click }));
          }
          const dismiss = () => {
            dismissed.add(id);
            app.set({ notices: app.notices.filter((other) => other.id !== id) });
          };
          notice.append(button(app, { label: "Dismiss", icon: "close", click: dismiss }));
          return notice;
        }),
      );
    },
  );
  return list;
}

/** @param {App} app */
export function messages(app) {
  const text = () => progress(app) || hint(app);
  const pill = el(
    "div",
    { class: "jsg-pill", role: "status" },
    when(app, () => progress(app), box("spinner")),
    live(app, "words", text),
  );
  return box("messages", box("pills", when(app, text, pill), scale(app)), notices(app));
}
