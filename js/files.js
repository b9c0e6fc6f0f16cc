/** Downloads and uploads, for a kernel on another machine; and the actions on the whole project. */

/** @import { App } from "./app.js" */
/** @import { ICONS } from "./icons.js" */
import { button, el, popover } from "./dom.js";
import { uniqueId } from "./link.js";
import { trainButton } from "./training.js";

const CHUNK_BYTES = 2 << 20;
/** As in jupyseg/session/actions.py. */
const LARGEST_MODEL = 256 << 20;

/** @param {App} app @param {string} what */
async function download(app, what) {
  app.tell(`Preparing the ${what}…`);
  const [name, data] = await app.link.ask({ type: "download", what });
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

/** @param {App} app @param {File} file */
async function upload(app, file) {
  if (file.size > LARGEST_MODEL) throw new Error(`${file.name} is too large to be a jupyseg model.`);
  const id = uniqueId();
  for (let at = 0; at === 0 || at < file.size; at += CHUNK_BYTES) {
    const data = await base64(file.slice(at, at + CHUNK_BYTES));
    app.link.act({ type: "upload", id, name: file.name, data, last: at + CHUNK_BYTES >= file.size });
  }
}

/** @param {App} app */
export function files(app) {
  const picker = el("input", { type: "file", hidden: "", "aria-label": "Model file" });
  picker.addEventListener("change", async () => {
    const file = picker.files?.[0];
    if (file) await upload(app, file).catch((error) => app.tell(error.message, "error"));
    picker.value = "";
  });
  /** @param {string} label @param {keyof typeof ICONS} icon @param {() => void} act */
  const item = (label, icon, act) =>
    button(app, {
      label,
      icon,
      text: true,
      click() {
        menu.card.hidePopover();
        act();
      },
    });
  /** @type {ReturnType<typeof popover>} */
  const menu = popover(
    app,
    { label: "Files", icon: "folder", tip: "Download, load or train a model, start over" },
    ...["labels", "project", "model"].map((what) => item(`Download ${what}`, "download", () => download(app, what))),
    item("Load a model", "upload", () => picker.click()),
    trainButton(app, () => menu.card.hidePopover()),
    el("hr"),
    item("Clear this image's marks", "eraser", () => app.act({ type: "clear", image: app.index })),
    item("Start over", "restart", () => app.set({ confirming: true })),
  );
  menu.card.classList.add("jsg-menu");
  menu.element.append(picker);
  return menu.element;
}
