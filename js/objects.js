/** The row of tools for counted objects, which shows once a class is counted, and an object's card of measurements. */

/** @import { App, ObjectTool } from "./app.js" */
/** @import { ObjectInfo } from "./protocol" */
import { box, button, el, group, when } from "./dom.js";
import { keepUp, pause } from "./errands.js";
import { rounded } from "./histogram.js";

/** @type {{ tool: ObjectTool, key: string, label: string, tip: string }[]} */
export const OBJECT_TOOLS = [
  { tool: "cut", key: "X", label: "Cut", tip: "Drag across an object to divide it" },
  { tool: "join", key: "T", label: "Join", tip: "Drag from one object into another" },
  { tool: "delete", key: "Q", label: "Delete", tip: "Click an object, or drag over several" },
  { tool: "add", key: "N", label: "Add", tip: "Click an object that was missed, or draw around it" },
];

/** The pointer rests this long on an object before it is measured, so that quick edits wait for no table. */
const DWELL_MS = 200;
const CARD_ROWS = 12;

/** Whether the objects on show are final and counted. @param {App} app */
export const areCounted = (app) => !!app.summary?.counts && !app.link.busy && !app.drawing;

/** @param {App} app @param {number} key */
export async function describeObject(app, key) {
  const { value } = await app.errands.ask({ type: "object", image: app.index, key });
  return /** @type {ObjectInfo | null} */ (value);
}

/** @param {App} app */
export function objectsBar(app) {
  const tools = OBJECT_TOOLS.map(({ tool, key, label, tip }) =>
    button(app, {
      label: `${label} objects`,
      icon: tool,
      text: label,
      tip: `${tip} (${key})`,
      click: () => app.set({ tool: app.tool === tool ? "brush" : tool, draft: null, overlay: true, mode: "labels" }),
      pressed: () => app.tool === tool,
    }),
  );
  const styles = ["Outlines", "Colours"].map((label, i) =>
    button(app, {
      label,
      tip: i ? "Give each object a colour of its own, which it keeps from frame to frame" : "Outline each object",
      click: () => app.set({ coloured: !!i, overlay: true, mode: "labels" }),
      pressed: () => app.coloured === !!i,
    }),
  );
  const clear = button(app, {
    label: "Clear edits",
    tip: "Take back every cut, join, delete and add on this image",
    click: () => app.act({ type: "clear_pins", image: app.index }),
  });
  const histogram = button(app, {
    label: "Histogram",
    icon: "histogram",
    tip: "Show the objects' measurements beside the image",
    click: () => app.set({ showsHistogram: !app.showsHistogram }),
    pressed: () => app.showsHistogram,
  });
  const bar = box(
    "bar jsg-objects",
    group(
      "Object tools",
      ...tools,
      when(app, () => app.state?.layers.includes("pins"), clear),
    ),
    box("side", group("Objects' style", box("switch", ...styles)), histogram),
  );
  return when(app, () => app.counting, bar);
}

/** Tracks take every frame to be solved, so they are asked for only when they would show. @param {App} app */
function keepTracks(app) {
  const wanted = () =>
    app.frames > 1 && areCounted(app) && (app.coloured || app.litObject)
      ? [app.state?.time ? 0 : app.index, app.state?.basis]
      : null;
  keepUp(app, wanted, async () => {
    const { value } = await app.errands.ask({ type: "tracks", image: app.index });
    const found = Object.entries(/** @type {Record<string, [number, number][]>} */ (value ?? {}));
    const byImage = new Map(found.map(([image, pairs]) => [Number(image), new Map(pairs)]));
    if (value) app.set({ tracks: { byImage, version: app.tracks.version + 1 } });
  });
}

/** The measurements of the object under the pointer, or of the one last chosen in the histogram. @param {App} app */
export function objectCard(app) {
  keepTracks(app);
  const card = el("div", { class: "jsg-object", role: "tooltip" });
  /** @type {{ info: ObjectInfo | null, revision?: number }} */
  let known = { info: null };
  const wanted = () =>
    areCounted(app) && app.litObject && app.tool !== "select"
      ? { key: app.litObject, revision: app.state?.revision }
      : null;
  keepUp(app, wanted, async ({ key, revision }) => {
    if (known.revision !== revision) await pause(DWELL_MS);
    if (wanted()?.revision !== revision) return false;
    known = { info: await describeObject(app, key), revision };
    app.set();
  });
  const shown = () => (known.info?.key === wanted()?.key && known.revision === wanted()?.revision ? known.info : null);
  const track = () => app.tracks.byImage.get(app.index)?.get(shown()?.key ?? 0);
  app.watch(
    () => ({ info: shown(), on: app.frames > 1 && track() }),
    ({ info, on }) => {
      card.hidden = !info;
      const rows = info?.rows.slice(0, CARD_ROWS) ?? [];
      card.replaceChildren(
        el("strong", {}, `${info?.title ?? ""}${on ? ` · track ${on}` : ""}`),
        ...rows.flatMap(([name, value]) => [
          el("span", { class: "jsg-name" }, name),
          el("span", {}, String(rounded(value, 4))),
        ]),
      );
    },
  );
  // In the corner away from the object, so that it hides neither that nor its neighbours.
  app.watch(
    () => {
      const info = shown();
      return info && app.viewport.pointOf(app.pane.pixelOf([info.slice, ...info.pixel]))[0] < app.viewport.width / 2;
    },
    (right) => card.classList.toggle("jsg-right", !!right),
  );
  return card;
}
