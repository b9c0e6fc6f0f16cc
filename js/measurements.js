/** The histogram of a measurement, beside the image. A range on it highlights objects, and can exclude the rest. */

/** @import { App } from "./app.js" */
/** @import { Distribution, Range } from "./protocol" */
import { box, button, counted, el, field, live, select, when } from "./dom.js";
import { keepUp, pause } from "./errands.js";
import { histogram, numberField, rounded } from "./histogram.js";
import { areCounted, describeObject } from "./objects.js";
import { chosen, configure, reason, setting } from "./settings.js";

/** The objects are measured only this long after the last change, so that quick edits wait for no table. */
const REST_MS = 300;

/** The size limits and the border rule, which hold for all images. @param {App} app */
function limits(app) {
  const heard = () => app.state?.limits;
  const [least, most] = /** @type {const} */ (["min_size", "max_size"]).map((name, i) =>
    numberField(
      app,
      i ? "Largest size" : "Smallest size",
      () => chosen(app, name, heard()?.[name]) || undefined,
      (value) => configure(app, name, value),
      () => configure(app, name, ""),
    ),
  );
  [least.placeholder, most.placeholder] = ["least", "most"];
  const label = "Leave out those on the edge";
  const border = el("input", { type: "checkbox", "aria-label": label });
  border.addEventListener("change", () => configure(app, "exclude_border", border.checked));
  app.watch(
    () => chosen(app, "exclude_border", heard()?.exclude_border ?? false),
    (on) => {
      border.checked = on;
    },
  );
  return setting(app, "objects", box("column", field("Size", least, most), el("label", {}, border, label)));
}

/** @param {App} app */
export function measurementsPanel(app) {
  /** @type {Distribution | null} */
  let found = null;
  /** @type {Range | null} */
  let range = null;
  /** The places of the objects in the range, or of all, by ascending value. @type {number[]} */
  let within = [];
  let [measure, problem] = ["", ""];
  const shown = () => app.counting && app.showsHistogram;

  /** @param {Range | null} ends */
  function setRange(ends) {
    const { keys = [], values = [] } = found ?? {};
    range = ends;
    within = [...values.keys()].filter((i) => !ends || (values[i] >= ends[0] && values[i] <= ends[1]));
    within.sort((a, b) => values[a] - values[b]);
    app.highlight(ends && within.map((i) => keys[i]));
  }

  /** Zoom to the object at this place. @param {number | undefined} place */
  async function choose(place) {
    const info = found && place !== undefined && (await describeObject(app, found.keys[place]));
    if (info) app.visit(info, { object: info.key });
  }

  /** @param {number} by */
  function step(by) {
    const at = within.findIndex((place) => found?.keys[place] === app.spot?.object);
    choose(within.at(at < 0 ? Math.min(by, 0) : (at + by) % within.length));
  }

  const wanted = () => (shown() && areCounted(app) ? [app.index, measure, app.state?.revision] : null);
  let asked = "";
  keepUp(app, wanted, async (subject) => {
    if (found?.measure === measure) await pause(REST_MS);
    if (String(wanted()) !== String(subject)) return false;
    const { value, error } = await app.errands.ask({ type: "distribution", image: app.index, measure });
    if (measure !== subject[1]) return false;
    [found, problem] = [/** @type {Distribution | null} */ (value), error ?? ""];
    measure = found?.measure ?? measure;
    asked = String(subject.with(1, measure));
    setRange(range);
  });
  const current = () => asked === String(wanted());
  app.watch(shown, () => setRange(null));

  const menu = select(app, {
    label: "Measurement",
    options: () => found?.measures ?? [],
    get: () => measure,
    set(name) {
      measure = name;
      setRange(null);
    },
  });
  const plot = histogram(app, {
    bars: () => found?.histogram,
    range: () => range,
    set: setRange,
    pick(value) {
      const gaps = found?.values.map((own) => Math.abs(own - value)) ?? [];
      choose(gaps.length ? gaps.reduce((best, gap, i) => (gap < gaps[best] ? i : best), 0) : undefined);
    },
  });
  plot.title = "Drag a range to highlight its objects. Click to zoom to one";
  /** @returns {Range} */
  const ends = () => range ?? found?.histogram.ends ?? [0, 1];
  const [from, to] = ["From", "To"].map((label, end) =>
    numberField(
      app,
      label,
      () => ends()[end],
      (value) => setRange(/** @type {Range} */ (ends().with(end, value))),
    ),
  );
  const tally = live(app, "words", () => {
    if (!app.state?.solvable && !app.summary) return "Paint to find objects";
    if (problem || (app.summary && !app.summary.counts && !app.summary.counting))
      return problem || "Too large to measure";
    return found ? `${range ? `${within.length} of ` : ""}${counted(found.values.length, "object")}` : "Measuring…";
  });
  const [previous, next] = /** @type {const} */ (["previous", "next"]).map((icon, i) =>
    button(app, {
      label: `Zoom to the ${icon} object`,
      icon,
      click: () => step(i ? 1 : -1),
      enabled: () => within.length > 0,
    }),
  );
  const exclude = button(app, {
    label: "Exclude the rest",
    tip: "Delete this image's objects outside the range. It can be undone",
    click() {
      app.act({ type: "exclude", image: app.index, measure, range });
      setRange(null);
    },
    enabled: current,
  });
  const limit = button(app, {
    label: "Set as size limits",
    tip: "Leave out smaller and larger objects in all images, whatever is painted later",
    click() {
      const [[low, high], [first, last]] = [ends(), found?.histogram.ends ?? ends()];
      // An end that was dragged all the way sets no new limit.
      if (low > first) configure(app, "min_size", rounded(low));
      if (high < last) configure(app, "max_size", rounded(high));
      setRange(null);
    },
    enabled: () => !app.state?.idle.objects,
  });
  const forget = button(app, { label: "Clear the range", icon: "close", click: () => setRange(null) });
  const panel = el(
    "div",
    { class: "jsg-measurements", role: "group", "aria-label": "Measurements" },
    ...[menu, plot, box("field jsg-ends", from, to)].map((part) => when(app, () => found, part)),
    box(
      "group",
      tally,
      when(app, () => range, forget),
      previous,
      next,
    ),
    when(
      app,
      () => range,
      box(
        "flags",
        exclude,
        when(app, () => found?.isSize, limit),
      ),
    ),
    el("hr"),
    limits(app),
    reason(app, "objects"),
  );
  app.watch(current, (now) => plot.classList.toggle("jsg-stale", !now));
  app.watch(
    () => app.sheet || app.help,
    (covered) => panel.toggleAttribute("inert", covered),
  );
  return when(app, shown, panel);
}
