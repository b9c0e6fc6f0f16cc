/** The row of classes, and the card that edits the selected one. */

/** @import { App } from "./app.js" */
/** @import { LabelClass } from "./protocol" */
import { box, button, counted, el, field, live, popover, when } from "./dom.js";
import { configure, reason, setting } from "./settings.js";
import { clamp } from "./viewport.js";

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** A class's share in the legend, or the number of its objects, and its tooltip. @param {App} app @param {number} value */
function shareOf({ summary, image, masked, counted: values }, value) {
  if (!summary) return ["–", ""];
  const unknown = summary.counting ? ["…", "Still being counted"] : ["–", "Too large to count here"];
  if (values.includes(value)) {
    const count = summary.counts?.[value];
    if (count === undefined) return unknown;
    const area = summary.shares ? `, on ${(100 * (summary.shares[value] ?? 0)).toFixed(2)}% of the pixels` : "";
    return [`× ${count}`, counted(count, "object") + area];
  }
  if (!summary.shares) return unknown;
  const share = summary.shares[value] ?? 0;
  const whole = (image?.extent[0] ?? 1) > 1 ? `this ${image?.isTime ? "frame" : "slice"}` : "the image";
  return [percent(share), `${(100 * share).toFixed(2)}% of ${masked ? "the region in " : ""}${whole}`];
}

/** @param {App} app */
function countSwitch(app) {
  const input = el("input", { type: "checkbox", role: "switch", "aria-label": "Count objects" });
  input.addEventListener("change", () => {
    const others = app.counted.filter((value) => value !== app.value);
    configure(app, "objects", input.checked ? [...others, app.value] : others);
  });
  app.watch(
    () => app.counted.includes(app.value),
    (on) => {
      input.checked = on;
    },
  );
  const label = el(
    "label",
    { title: "Split this class into single objects, also where they touch" },
    input,
    "Count objects",
  );
  return setting(app, "objects", label);
}

/** @param {App} app */
function editor(app) {
  const name = el("input", { type: "text", maxlength: 200, autofocus: "", "aria-label": "Class name" });
  const color = el("input", { type: "color", "aria-label": "Class colour", title: "Colour" });
  /** The class in the fields: a click on another one selects that before the name reports its change. */
  let value = 0;
  let filled = "";
  name.addEventListener("change", () => app.act({ type: "edit_class", value, name: name.value.trim() }));
  color.addEventListener("change", () => app.act({ type: "edit_class", value, color: color.value }));
  name.addEventListener("focus", () => name.select());
  name.addEventListener("keydown", (event) => {
    if (event.key === "Escape") fill(app.selected);
    if (event.key !== "Enter") return;
    event.preventDefault();
    close();
  });
  /** @param {LabelClass | null} entry */
  function fill(entry) {
    filled = JSON.stringify(entry);
    if (entry) [value, name.value, color.value] = [entry.value, entry.name, entry.color];
  }
  function close() {
    /** @type {HTMLElement | null} */ (card.closest(".jupyseg"))?.focus({ preventScroll: true });
    card.hidePopover();
  }
  /** @param {string} type */
  const act = (type) => () => {
    close();
    app.act({ type, value });
  };
  const { card, element } = popover(
    app,
    { label: "Edit class", icon: "edit", tip: "Rename, recolour, count, hide or delete the selected class" },
    field("Class", name, color),
    el("hr"),
    countSwitch(app),
    reason(app, "objects"),
    button(app, {
      label: "Hide class",
      icon: "eye",
      text: true,
      click: () => app.toggleHidden(value),
      pressed: () => app.hidden.includes(app.value),
    }),
    button(app, { label: "Clear its marks", icon: "eraser", text: true, click: act("clear_class") }),
    button(app, {
      label: "Delete class",
      icon: "trash",
      text: true,
      click: act("delete_class"),
      enabled: () => app.classes.length > 1,
    }),
  );
  card.classList.add("jsg-menu");
  card.addEventListener("beforetoggle", (event) => event.newState === "open" && fill(app.selected));
  // Watchers run a frame late, when the card may have opened on this class and its new name be half typed.
  app.watch(
    () => app.selected,
    (entry) => JSON.stringify(entry) === filled || fill(entry),
  );
  return { card, element };
}

/** @param {App} app */
export function classBar(app) {
  const { card, element: edit } = editor(app);
  const chips = el("div", { class: "jsg-chips", role: "group", "aria-label": "Classes" });

  /** @param {LabelClass} entry @param {number} place */
  function chip({ value, name, color }, place) {
    const key = place < 10 ? String((place + 1) % 10) : "";
    const swatch = el("span", { class: "jsg-swatch", "data-key": key });
    swatch.style.setProperty("--color", color);
    const element = el(
      "button",
      {
        type: "button",
        class: "jsg-chip",
        "aria-label": name,
        title: `${name}: value ${value}${key && `, key ${key}`}. Double-click to edit`,
      },
      swatch,
      el("span", { class: "jsg-name" }, name),
      el("span", { class: "jsg-share" }),
    );
    element.addEventListener("click", () => app.chooseClass(value));
    element.addEventListener("dblclick", () => card.showPopover());
    return element;
  }

  app.watch(
    () => app.classes,
    (classes) => chips.replaceChildren(...classes.map(chip)),
  );
  app.watch(
    () =>
      app.classes.map((c) => ({
        ...c,
        on: c.value === app.value,
        off: app.hidden.includes(c.value),
        share: shareOf(app, c.value),
        counted: app.counted.includes(c.value),
      })),
    (shown) =>
      shown.forEach(({ on, off, counted, share: [text, tip] }, place) => {
        const element = chips.children[place];
        element.setAttribute("aria-pressed", String(on));
        element.classList.toggle("jsg-off", off);
        element.classList.toggle("jsg-counted", counted);
        element.lastElementChild?.replaceChildren(text);
        element.lastElementChild?.setAttribute("title", tip);
      }),
  );
  app.watch(
    () => app.classes.findIndex(({ value }) => value === app.value),
    (place) => {
      // Not with scrollIntoView, which would scroll the notebook too.
      const { offsetTop = 0, offsetHeight = 0 } = /** @type {HTMLElement} */ (chips.children[place] ?? {});
      chips.scrollTop = clamp(chips.scrollTop, offsetTop + offsetHeight - chips.clientHeight, offsetTop);
    },
  );
  const add = button(app, {
    label: "Add class",
    icon: "add",
    click: () => app.addClass(),
    enabled: () => !!app.nextClass,
  });
  const scope = when(
    app,
    () => (app.image?.extent[0] ?? 1) > 1,
    live(app, "size", () => `% of this ${app.image?.isTime ? "frame" : "slice"}`),
  );
  return el("div", { class: "jsg-bar jsg-classes" }, chips, scope, box("group", add, edit));
}
