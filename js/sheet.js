/** The contact sheet: every image with its overlay. Only the cells in view exist, so a thousand images are no burden. */

/** @import { App } from "./app.js" */
/** @import { SheetAnswer } from "./protocol" */
import { box, button, counted, el, group, live, when } from "./dom.js";
import { pause } from "./errands.js";
import { uniqueId } from "./link.js";
import { trainButton } from "./training.js";
import { clamp } from "./viewport.js";

const LEAST_WIDTH = 124;
const CAPTION = 24;
const POLL_MS = 120;

/** What the kernel has said of each image. */
class Entries {
  /** @type {Map<number, { serial: number, doubt: number | null, error: string | null, objects: number | null }>} */
  known = new Map();
  /** @type {Map<number, { serial: number, url: string }>} */
  thumbnails = new Map();
  serial = 0;
  freshFrom = 0;
  working = false;

  /** @param {SheetAnswer} answer */
  take({ entries, thumbnails, freshFrom, working }) {
    Object.assign(this, { freshFrom, working });
    for (const [index, serial, doubt, error, objects] of entries) {
      this.known.set(index, { serial, doubt, error, objects });
      this.serial = Math.max(this.serial, serial);
    }
    for (const [index, serial, data] of thumbnails) {
      this.thumbnails.set(index, { serial, url: data && `data:image/jpeg;base64,${data}` });
    }
  }

  get fresh() {
    return [...this.known.values()].filter(({ serial }) => serial >= this.freshFrom).length;
  }

  /** Those that failed, the doubtful, those not looked at yet; and last, those that need no more work. @param {App} app */
  byDoubt({ state }) {
    const settled = new Set([...(state?.done ?? []), ...(state?.skipped ?? [])]);
    const ranks = Array.from({ length: state?.count ?? 0 }, (_, index) => {
      const entry = this.known.get(index);
      return settled.has(index) ? -2 : entry?.error ? 2 : (entry?.doubt ?? -1);
    });
    return [...ranks.keys()].sort((a, b) => ranks[b] - ranks[a]);
  }
}

/** @param {App} app @param {number} index */
function flagOf({ state }, index) {
  if (state?.skipped.includes(index)) return ["✕", "skipped"];
  if (state?.done.includes(index)) return ["✓", "done"];
  return state?.marked.includes(index) ? ["•", "has marks"] : ["", ""];
}

/** What the cell at a place shows. @param {App} app @param {Entries} entries @param {number} place */
function contentAt(app, entries, place) {
  const index = app.imageAt(place);
  const [entry, serial] = [entries.known.get(index), entries.thumbnails.get(index)?.serial ?? 0];
  const [name, [sign, flag]] = [app.names[index], flagOf(app, index)];
  const doubt = entry?.error ? "failed" : (entry?.doubt?.toFixed(3) ?? "");
  const objects = entry?.objects ?? null;
  const tally = objects !== null && counted(objects, "object");
  const label = [name, flag, tally, entry?.error ?? (doubt && `doubt ${doubt}`)].filter(Boolean).join(", ");
  const [stale, current] = [serial < entries.freshFrom, place === app.cursor];
  return { place, index, name, serial, sign, doubt, objects, label, stale, current };
}

/** @param {string} id */
const newCell = (id) => el("div", { role: "option", id }, el("img", { alt: "" }), box("caption"));

/** @param {HTMLElement} cell @param {ReturnType<typeof contentAt>} content @param {string | undefined} url @param {number} total */
function fillCell(cell, { place, name, sign, doubt, objects, label, stale, current }, url, total) {
  const [picture, caption] = cell.children;
  if (!url) picture.removeAttribute("src");
  else if (picture.getAttribute("src") !== url) picture.setAttribute("src", url);
  caption.replaceChildren(el("span", { class: "jsg-name" }, name), sign, el("span", {}, doubt));
  cell.dataset.objects = objects === null ? "" : `× ${objects}`;
  Object.assign(cell, {
    title: label,
    ariaLabel: label,
    ariaSelected: current,
    ariaPosInSet: place + 1,
    ariaSetSize: total,
  });
  cell.classList.toggle("jsg-stale", stale);
}

/** @param {App} app */
export function contactSheet(app) {
  const [entries, id] = [new Entries(), `jsg-${uniqueId()}`];
  const cells = box("cells");
  const attributes = { class: "jsg-grid", role: "listbox", "aria-label": "Images", tabindex: 0, "data-keys": "" };
  const grid = el("div", attributes, cells);
  /** @type {Map<number, { element: HTMLElement, drawn: string }>} */
  const made = new Map();
  let frame = { width: 0, height: 0, top: 0 };
  const count = () => app.state?.count ?? 0;

  function layout() {
    const columns = Math.max(1, Math.floor(frame.width / LEAST_WIDTH));
    const width = frame.width / columns;
    const [rows, cols] = app.image?.extent.slice(1) ?? [1, 1];
    return { columns, width, height: Math.round(width * clamp(rows / cols, 0.5, 1)) + CAPTION };
  }

  /** The places in view, then those of a row on either side. */
  function places() {
    const { columns, height } = layout();
    const [first, end] = [Math.floor(frame.top / height), Math.ceil((frame.top + frame.height) / height)];
    const rows = [...Array.from({ length: end - first }, (_, i) => first + i), end, first - 1];
    const all = rows.flatMap((row) => Array.from({ length: columns }, (_, i) => row * columns + i));
    return app.sheet && frame.width ? all.filter((place) => place >= 0 && place < count()) : [];
  }

  /** @param {number} place */
  function open(place) {
    app.act({ type: "show", image: app.imageAt(place) });
    app.set({ sheet: false });
  }

  app.watch(
    () => app.sheet && { shown: places().map((place) => contentAt(app, entries, place)), total: count(), ...layout() },
    (sheet) => {
      if (!sheet) return;
      const { shown, total, columns, width, height } = sheet;
      cells.style.cssText = `height:${Math.ceil(total / columns) * height}px;--width:${width}px;--height:${height}px`;
      const wanted = new Set(shown.map(({ index }) => index));
      for (const [index, cell] of made) if (!wanted.has(index) && made.delete(index)) cell.element.remove();
      for (const content of shown) {
        const { index, place } = content;
        const cell = made.get(index) ?? { element: cells.appendChild(newCell(`${id}-${index}`)), drawn: "" };
        const now = JSON.stringify([content, columns, width, height]);
        made.set(index, cell);
        if (cell.drawn === now) continue;
        cell.drawn = now;
        fillCell(cell.element, content, entries.thumbnails.get(index)?.url, total);
        cell.element.style.translate = `${(place % columns) * width}px ${Math.floor(place / columns) * height}px`;
        cell.element.onclick = () => open(place);
      }
      const current = shown.find((content) => content.current);
      if (current) grid.setAttribute("aria-activedescendant", `${id}-${current.index}`);
      else grid.removeAttribute("aria-activedescendant");
    },
  );

  function measure() {
    frame = { width: grid.clientWidth, height: grid.clientHeight, top: grid.scrollTop };
    app.set();
  }

  /** @param {number} place */
  function moveCursor(place) {
    measure();
    app.cursor = clamp(place, 0, count() - 1);
    const { columns, height } = layout();
    const top = Math.floor(app.cursor / columns) * height;
    grid.scrollTop = clamp(grid.scrollTop, top + height - frame.height, top);
    measure();
  }

  const observer = new ResizeObserver(measure);
  observer.observe(grid);
  app.signal.addEventListener("abort", () => observer.disconnect());
  grid.addEventListener("scroll", measure);
  grid.addEventListener("keydown", (event) => {
    const { columns } = layout();
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -count(), End: count() }[
      event.key
    ];
    if (by) moveCursor(app.cursor + by);
    else if (["Enter", " "].includes(event.key)) open(app.cursor);
    else return;
    event.preventDefault();
  });

  const resort = () => app.set({ order: app.order && entries.byDoubt(app) });
  grid.addEventListener("pointerleave", () => app.sheet && resort());
  let polling = false;
  async function poll() {
    if (polling) return;
    polling = true;
    for (let asked = ""; app.sheet && !app.signal.aborted; await pause(POLL_MS)) {
      const wanted = places().map((place) => app.imageAt(place));
      const subject = JSON.stringify([wanted, app.state?.revision]);
      if (subject === asked && !entries.working) continue;
      asked = subject;
      const held = wanted.map((index) => entries.thumbnails.get(index)?.serial ?? 0);
      const { value } = await app.errands.ask({ type: "sheet", wanted, held, since: entries.serial });
      if (value) entries.take(/** @type {SheetAnswer} */ (value));
      // The cells keep still under a pointer that may be about to choose one.
      if (app.sheet && !(entries.working && grid.matches(":hover"))) resort();
      app.set();
    }
    polling = false;
  }

  const sorts = ["Name", "Doubt"].map((label, byDoubt) =>
    button(app, {
      label,
      tip: byDoubt ? "The least certain first; ← and → then follow this order" : "In the order of the list",
      click() {
        app.set({ order: byDoubt ? entries.byDoubt(app) : null });
        moveCursor(0);
      },
      pressed: () => !!app.order === !!byDoubt,
    }),
  );
  const progress = () => {
    if (!app.sheet) return "";
    if (!app.state?.solvable) return "Paint on an image to see its labels on all";
    return entries.fresh < count() ? `${entries.fresh} of ${count()} checked…` : `All ${count()} checked`;
  };
  const close = button(app, {
    label: "Close the contact sheet",
    icon: "close",
    click: () => app.set({ sheet: false }),
  });
  const bar = box(
    "bar",
    group("Order", el("span", {}, "Sort by"), box("switch", ...sorts)),
    live(app, "size", progress),
    box("flags", trainButton(app)),
    close,
  );
  const element = when(
    app,
    () => app.sheet,
    el("div", { class: "jsg-contacts", role: "region", "aria-label": "Contact sheet" }, bar, grid),
  );
  app.watch(
    () => app.sheet,
    (shown) => {
      if (!shown) return polling && app.errands.ask({ type: "sheet_closed" });
      resort();
      grid.focus({ preventScroll: true });
      moveCursor(app.order ? 0 : app.index);
      poll();
    },
  );
  return element;
}
