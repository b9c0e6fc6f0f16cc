/** @import { Action, ImageInfo, Stroke, Model, Notice, Pixel, Reply, State, Summary, View } from "./protocol" */
import { Link, uniqueId } from "./link.js";
import { levelFor, Tiles, tileNames } from "./tiles.js";
import { clamp, Viewport } from "./viewport.js";

/** @typedef {"brush" | "airbrush" | "eraser" | "polygon" | "rectangle" | "accept" | "region" | "pan"} Tool */
/** @typedef {"labels" | "probability" | "uncertainty"} Mode */

export const LARGEST_RADIUS = 200;

/** What one view knows and has chosen. The kernel holds the project; parts of the page `watch` this. */
export class App {
  /** @type {State | null} */ state = null;
  /** @type {ImageInfo | null} */ image = null;
  /** @type {Summary | null} */ summary = null;
  /** The names of the overlay's tiles that are not solved yet. @type {string[]} */ unsolved = [];
  /** @type {string[]} */ names = [];
  /** Of each image that has been on show, by index. @type {Map<number, ImageInfo["picture"]>} */
  pictures = new Map();
  /** Whether the browser's storage took the strokes that the kernel has not. */ unsentKept = false;
  /** This view's own errors and tips. @type {Notice[]} */ notices = [];

  /** @type {Tool} */ tool = "brush";
  /** @type {"ellipse" | "rectangle" | "polygon"} */ regionShape = "ellipse";
  /** @type {NonNullable<Stroke["how"]>} */ regionEffect = "set";
  /** @type {Mode} */ mode = "labels";
  /** The selected class's value. */ value = 0;
  radius = 4;
  slice = 0;
  overlay = true;
  outlined = false;
  opacity = 0.45;
  /** Class values. @type {number[]} */ hidden = [];
  /** @type {number[]} */ channels = [];
  /** Black and white, where 0 and 1 are each channel's starting ones. @type {[number, number]} */
  contrast = [0, 1];
  help = false;
  /** Whether the question before starting over is up. */ confirming = false;
  /** Whether Space is held. */ panning = false;
  /** Whether a brush is down. */ drawing = false;
  /** The pixel under the pointer. @type {Pixel | null} */ hover = null;
  /** A polygon, rectangle or ellipse in the making. @type {Stroke | null} */ draft = null;
  /** The doubtful region last jumped to. @type {{ pixel: Pixel, radius: number, rank: number } | null} */
  doubt = null;

  viewport = new Viewport();
  tiles = new Tiles();
  /** @type {(() => void)[]} */
  #watchers = [];
  #frame = 0;
  #fetched = "";
  /** The tiles named in the last request. @type {View["tiles"]} */
  #requested = {};

  /** @param {Model} model @param {AbortSignal} signal */
  constructor(model, signal) {
    this.signal = signal;
    this.link = new Link(
      model,
      {
        view: () => this.#view(),
        receive: (reply, buffers) => this.#receive(reply, buffers),
        // An answer is drawn at once, and a new action marks the view as busy at once.
        changed: () => this.#update(),
        failed: (error) => this.tell(String(error), "error"),
      },
      signal,
    );
  }

  get classes() {
    return this.state?.classes ?? [];
  }

  /** The image that the user has last gone to, whether or not the kernel has heard yet. */
  get index() {
    return Number(this.link.lastPending("show")?.image ?? this.state?.index ?? 0);
  }

  /** The tool, or for the region tool the shape that it draws. */
  get shape() {
    return this.tool === "region" ? this.regionShape : this.tool;
  }

  /** Whether the image on show has a region. */
  get masked() {
    return this.state?.layers.includes("outside") ?? false;
  }

  get selected() {
    return this.classes.find((entry) => entry.value === this.value) ?? null;
  }

  /** The black and white point of each channel shown. @returns {[number, number][]} */
  get ranges() {
    return this.channels.map((channel) => {
      const [low, high] = this.image?.ranges[channel] ?? [0, 1];
      return [low + this.contrast[0] * (high - low), low + this.contrast[1] * (high - low)];
    });
  }

  /** The name and level of each layer's tiles. */
  get planes() {
    const where = `${this.image?.index}/${this.slice}`;
    const level = levelFor(this.viewport, 1);
    const map = this.mode === "probability" ? `probability:${this.value}` : this.mode;
    return {
      picture: {
        plane: `picture:${this.channels}/${where}`,
        level: levelFor(this.viewport, devicePixelRatio),
      },
      seeds: { plane: `seeds/${where}`, level },
      outside: { plane: `outside/${where}`, level },
      labels: { plane: `labels/${where}`, level },
      map: { plane: `${map}/${where}`, level },
    };
  }

  /** Whether there is a picture to draw on. */
  get showing() {
    const { plane, level } = this.planes.picture;
    return this.image !== null && this.tiles.covering(plane, level, this.viewport).length > 0;
  }

  /**
   * Call `apply` now, and whenever what `select` returns has changed.
   * @template T @param {() => T} select @param {(value: T) => void} apply
   */
  watch(select, apply) {
    /** @type {string | undefined} */
    let seen;
    const watcher = () => {
      const value = select();
      const now = JSON.stringify([value]);
      if (now === seen) return;
      seen = now;
      apply(value);
    };
    this.#watchers.push(watcher);
    watcher();
  }

  /** Change what the view shows; the page follows in the next frame. @param {Partial<App>} changes */
  set(changes = {}) {
    Object.assign(this, changes);
    this.#frame ||= requestAnimationFrame(() => this.#update());
  }

  /** Change the project. @param {Action} action */
  act(action) {
    this.link.act(action);
    this.link.push();
  }

  /** @param {string} text @param {Notice["kind"]} kind */
  tell(text, kind = "info") {
    this.set({
      notices: [...this.notices.filter((n) => n.text !== text).slice(-1), { id: uniqueId(), kind, text }],
    });
  }

  fit() {
    this.viewport.fit();
    this.set({ doubt: null });
  }

  /** @param {number} factor */
  zoom(factor) {
    this.viewport.zoom(factor);
    this.set();
  }

  /** @param {number} slice */
  showSlice(slice) {
    if (this.image && !this.drawing) this.set({ slice: clamp(slice, 0, this.image.extent[0] - 1), doubt: null });
  }

  /** @param {number} by */
  stepImage(by) {
    if (!this.state) return;
    this.link.act({ type: "show", image: clamp(this.index + by, 0, this.state.count - 1) });
  }

  /** @param {Mode} mode */
  toggleMode(mode) {
    this.set({ mode: this.mode === mode && this.overlay ? "labels" : mode, overlay: true });
  }

  /** @param {number} value */
  toggleHidden(value) {
    const { hidden } = this;
    this.set({ hidden: hidden.includes(value) ? hidden.filter((v) => v !== value) : [...hidden, value] });
  }

  /** Go to the most doubtful region, or to the next one if nothing has changed since. */
  async jumpToDoubt() {
    if (!this.image) return;
    const rank = this.doubt ? this.doubt.rank + 1 : 0;
    const [answer] = await this.link.ask({ type: "doubt", image: this.image.index, rank });
    if (!answer) return;
    const { slice, pixel, radius } = /** @type {{ slice: number, pixel: Pixel, radius: number }} */ (answer);
    const { viewport } = this;
    const close = Math.min(viewport.width, viewport.height) / (12 * radius);
    viewport.centre(pixel, Math.max(viewport.scale, close));
    this.set({ slice, doubt: { pixel, radius, rank } });
  }

  #update() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (this.signal.aborted) return;
    if (this.#fetched !== this.#needs()) this.link.refresh();
    for (const watcher of this.#watchers) watcher();
  }

  /** The tiles on the stage, and the whole picture at its coarsest to stand in while panning. */
  #wanted() {
    if (!this.image || !this.viewport.width) return [];
    const { picture, outside, ...others } = this.planes;
    const overview = { ...picture, level: levelFor(this.viewport, 0) };
    const planes = [overview, picture, ...Object.values(others), ...(this.masked ? [outside] : [])];
    return [...new Set(planes.flatMap(({ plane, level }) => tileNames(plane, level, this.viewport)))];
  }

  #needs() {
    return this.#wanted().join();
  }

  /** @returns {View} */
  #view() {
    this.#fetched = this.#needs();
    this.#requested = {};
    for (const name of this.#wanted()) {
      const version = this.tiles.get(name)?.version ?? null;
      // A picture never changes, so one that is held is not even mentioned.
      if (version === null || !name.startsWith("picture")) this.#requested[name] = version;
    }
    return {
      image: this.image?.index ?? null,
      slice: this.slice,
      tiles: this.#requested,
      drawing: this.drawing,
    };
  }

  /** @param {Reply} reply @param {Uint8Array<ArrayBuffer>[]} buffers */
  async #receive(reply, buffers) {
    const { state, viewport } = this;
    if (reply.image !== undefined) this.#show(reply.image);
    const mine = reply.tiles.map((header, i) => ({ header, packed: buffers[i] }));
    await Promise.all(
      mine
        .filter(({ header }) => header[0].split("/")[1] === String(this.image?.index))
        .map(({ header, packed }) => this.tiles.put(header, packed, viewport)),
    );
    const final = reply.final ?? {};
    this.tiles.mark(final);
    this.unsolved = Object.keys(final).filter((name) => !final[name]);
    if (reply.state.revision !== state?.revision) {
      this.tiles.prune((name) => name in this.#requested);
      this.doubt = null;
    }
    this.state = reply.state;
    this.names = reply.names ?? this.names;
    this.slice = reply.slice ?? this.slice;
    this.summary = reply.summary ?? null;
    const added = state ? this.classes.filter((c) => !state.classes.some((old) => old.value === c.value)) : [];
    this.value = (added.length === 1 ? added[0] : (this.selected ?? this.classes[0]))?.value ?? 0;
    for (const error of reply.errors) this.tell(error, "error");
  }

  /** @param {ImageInfo | null} image */
  #show(image) {
    if (image?.index === this.image?.index) return;
    if (image) this.pictures.set(image.index, image.picture);
    const [slices, rows, cols] = image?.extent ?? [1, 1, 1];
    if (image && image.channels.length !== this.image?.channels.length) {
      this.channels = [0, 1, 2].slice(0, image.channels.length);
    }
    // A brush that is visible on the first picture, whatever its size.
    if (image && !this.state) this.radius = clamp(Math.round(Math.max(rows, cols) / 150), 0, LARGEST_RADIUS);
    this.viewport.show(rows, cols);
    Object.assign(this, {
      image,
      summary: null,
      draft: null,
      doubt: null,
      slice: Math.min(this.slice, slices - 1),
    });
  }
}
