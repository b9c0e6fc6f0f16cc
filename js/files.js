/** Downloads and uploads, for a kernel on another machine; and the actions on the whole project. */

/** @import { App } from "./app.js" */
/** @import { ICONS } from "./icons.js" */
import { box, button, el, popover, select, when } from "./dom.js";
import { uniqueId } from "./link.js";
import { keepProposal } from "./select.js";
import { trainButton } from "./training.js";

const CHUNK_BYTES = 2 << 20;
/** As in jupyseg/session/importing.py. */
const LARGEST_UPLOAD = 256 << 20;
const IMPORTS = {
  marks: "Outlines (GeoJSON, a shapefile with its other files, GeoPackage, ImageJ, COCO, labelme) or class masks",
  objects: "The same outlines, or instance masks, as counted objects. Those with no class get the chosen one",
};

/** The exports that suit the image on show: a label and a name each. @param {App} app @returns {[string, string][]} */
function exportsOf({ image, counting, isVolume, frames }) {
  const stack = (image?.extent[0] ?? 1) > 1;
  /** @type {[string, string, boolean][]} */
  const all = [
    ["COCO", "coco", true],
    ["YOLO", "yolo", !stack],
    ["Class masks", "labels", true],
    ["Instance masks", "instances", counting],
    ["ImageJ ROI sets", "rois", true],
    ["GeoJSON", "polygons", true],
    ["Meshes", "mesh", isVolume],
    ["Tracks", "tracks", counting && frames > 1],
    ["Table of objects", "objects", true],
    ["Table of areas", "areas", true],
  ];
  return all.flatMap(([label, name, suits]) => (suits ? [[label, name]] : []));
}

/** @param {App} app @param {string} what @param {boolean} done Whether to take only the images that are. */
async function download(app, what, done = false) {
  keepProposal(app);
  app.tell("Preparing the download…");
  const [name, data] = await app.link.ask({ type: "download", what, done });
  app.set({ notices: app.notices.filter(({ kind }) => kind === "error") });
  if (!name) return;
  const href = URL.createObjectURL(new Blob([data]));
  // VS Code saves only from a link that is on the page.
  const link = document.body.appendChild(el("a", { href, download: String(name), hidden: "" }));
  link.click();
  link.remove();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {Blob} blob @returns {Promise<string>} */
function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** @param {App} app @param {File[]} chosen @param {boolean} isModel */
async function upload(app, chosen, isModel) {
  if (chosen.reduce((sum, { size }) => sum + size, 0) > LARGEST_UPLOAD)
    throw new Error(`${chosen[0].name} is too large to upload.`);
  const id = uniqueId();
  for (const file of chosen) {
    for (let at = 0; at === 0 || at < file.size; at += CHUNK_BYTES) {
      const data = await base64(file.slice(at, at + CHUNK_BYTES));
      app.link.act({ type: "upload", id, name: file.name, data, last: isModel && at + CHUNK_BYTES >= file.size });
    }
  }
}

/** @param {App} app @param {string} label @param {(chosen: File[]) => Promise<void>} take */
function filePicker(app, label, take) {
  const picker = el("input", { type: "file", hidden: "", "aria-label": label });
  picker.addEventListener("change", async () => {
    const chosen = [...(picker.files ?? [])];
    if (chosen.length) await take(chosen).catch((error) => app.tell(error.message, "error"));
    picker.value = "";
  });
  return picker;
}

/** @param {App} app */
export function files(app) {
  const model = filePicker(app, "Model file", (chosen) => upload(app, chosen, true));
  const imports = Object.entries(IMPORTS).map(([kind, tip]) => {
    const picker = filePicker(app, `Files of ${kind}`, async (chosen) => {
      const action = { type: "import", image: app.index, value: app.objectValue, objects: kind === "objects" };
      await upload(app, chosen, false);
      app.act(action);
    });
    return { kind, tip, picker: Object.assign(picker, { multiple: true }) };
  });
  /** @param {string} label @param {keyof typeof ICONS} icon @param {() => void} act */
  const item = (label, icon, act, tip = label) =>
    button(app, {
      label,
      icon,
      tip,
      text: true,
      click() {
        menu.card.hidePopover();
        act();
      },
    });
  let format = "coco";
  const suiting = () => exportsOf(app).find(([, name]) => name === format)?.[1] ?? "coco";
  const formats = select(app, {
    label: "Export format",
    options: () => exportsOf(app),
    get: suiting,
    set(name) {
      format = name;
    },
  });
  const doneOnly = el("input", { type: "checkbox", "aria-label": "Done images only" });
  /** @type {ReturnType<typeof popover>} */
  const menu = popover(
    app,
    { label: "Files", icon: "folder", tip: "Download, export, import, load or train a model, start over" },
    item("Download labels", "download", () => download(app, "labels", doneOnly.checked)),
    box(
      "field",
      item(
        "Export",
        "download",
        () => download(app, suiting(), doneOnly.checked),
        "Download all images in this format",
      ),
      formats,
    ),
    when(app, () => (app.state?.count ?? 1) > 1, el("label", {}, doneOnly, "Done images only")),
    el("hr"),
    ...imports.map(({ kind, tip, picker }) => item(`Import ${kind}`, "upload", () => picker.click(), tip)),
    el("hr"),
    ...["project", "model"].map((what) => item(`Download ${what}`, "download", () => download(app, what))),
    item("Load a model", "upload", () => model.click()),
    trainButton(app, () => menu.card.hidePopover()),
    el("hr"),
    item("Clear this image's marks", "eraser", () => app.act({ type: "clear", image: app.index })),
    item("Start over", "restart", () => app.set({ confirming: true })),
  );
  menu.card.classList.add("jsg-menu");
  menu.element.append(model, ...imports.map(({ picker }) => picker));
  return menu.element;
}
