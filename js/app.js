/** @import { Action, Channel, Display, ImageInfo, LabelClass, Stroke, Model, Notice, Outline, Pixel, Proposal, Range, Reply, Spot, State, Summary, View, Voxel } from "./protocol" */
import { Errands } from "./errands.js";
import { Link, uniqueId } from "./link.js";
import { Pane } from "./pane.js";
import { Tiles } from "./tiles.js";
import { clamp } from "./viewport.js";

/** @typedef {"cut" | "join" | "delete" | "add"} ObjectTool */
/** @typedef {"brush" | "airbrush" | "eraser" | "polygon" | "rectangle" | "accept" | "select" | "region" | "pan" | "crosshair" | ObjectTool} Tool */
/** @typedef {"labels" | "probability" | "uncertainty"} Mode */

export const LARGEST_RADIUS = 200;
const LINK_FAILURE = "link";

/** What one view knows and has chosen. The kernel holds the project; parts of the page `watch` this. */
export class App {
  /** @type {State | null} */ state = null;
  /** @type {ImageInfo | null} */ image = null;
  /** @type {Summary | null} */ summary = null;
  /** The names of the overlay's tiles that are not solved yet. @type {string[]} */ unsolved = [];
  /** The last summary's `selected`. */ selectedOnly = false;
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
  /** The voxel in which the three planes meet. @type {Voxel} */ position = [0, 0, 0];
  /** The axis that the main pane looks along, if the image is a volume. */ axis = 0;
  /** Whether a volume's three planes all show. */ linked = false;
  playing = false;
  overlay = true;
  outlined = false;
  opacity = 0.45;
  /** Class values. @type {number[]} */ hidden = [];
  help = false;
  /** Whether the contact sheet is open. */ sheet = false;
  /** The place of the sheet's cursor. */ cursor = 0;
  /** The images' indices in the order of doubt, if that is chosen. @type {number[] | null} */ order = null;
  /** Whether the question before starting over is up. */ confirming = false;
  /** Whether Space is held. */ panning = false;
  /** Whether Space has just gone down, and has not been used to pan. */ tapped = false;
  /** Whether a brush is down. */ drawing = false;
  /** The pixel under the pointer. @type {Pixel | null} */ hover = null;
  /** A polygon, rectangle or ellipse in the making. @type {Stroke | null} */ draft = null;
  /** The object that the Select tool has proposed. @type {Proposal | null} */ proposal = null;
  /** What a click would propose. @type {{ pixel: Pixel, slice: number, outline: Outline } | null} */ preview = null;
  /** The doubtful region or the object last zoomed to. @type {{ voxel: Voxel, radius: number, rank?: number, object?: number } | null} */
  spot = null;
  /** Whether each object has a colour of its own. */ coloured = false;
  /** Whether the histogram shows while objects are counted. */ showsHistogram = true;
  /** @type {{ keys: Set<number> | null, version: number }} */ highlighted = { keys: null, version: 0 };

  /** Each object's track, by its image and its key. @type {{ byImage: Map<number, Map<number, number>>, version: number }} */
  tracks = { byImage: new Map(), version: 0 };

  panes = [0, 1, 2].map((place) => new Pane(this, place));
  /** The pane that is under the pointer or is being drawn in; else the main one. */ pane = this.panes[0];
  tiles = new Tiles();
  /** @type {Set<() => void>} */
  #watchers = new Set();
  /** By the kind of image. @type {Map<string, Channel[]>} */
  #channelStyles = new Map();
  /** The display as it was last sent, and as the kernel has it. */
  #displays = { sent: "", heard: "" };
  /** Whether a proposal in the next reply comes from the project, and not from a click. */
  #resumes = false;
  #frame = 0;
  #fetched = "";
  /** The tiles named in the last request. @type {View["tiles"]} */
  #requested = {};

  /** @param {Model} model @param {AbortSignal} signal */
  constructor(model, signal) {
    this.signal = signal;
    this.errands = new Errands(model, signal);
    this.link = new Link(
      model,
      {
        view: () => this.#view(),
        receive: (reply, buffers) => this.#receive(reply, buffers),
        // An answer is drawn at once, and a new action marks the view as busy at once.
        changed: () => this.#update(),
        failed: (error) => this.tell(String(error), "error", LINK_FAILURE),
      },
      signal,
    );
  }

  /** @returns {Voxel} */
  get extent() {
    return this.image?.extent ?? [1, 1, 1];
  }

  get isVolume() {
    return this.extent[0] > 1 && !this.image?.isTime;
  }

  /** The panes on show. */
  get shown() {
    return this.panes.slice(0, this.linked && this.isVolume ? 3 : 1);
  }

  get viewport() {
    return this.pane.viewport;
  }

  get planes() {
    return this.pane.planes;
  }

  /** The number of time points; 1 if there is no time axis. */
  get frames() {
    return this.state?.time?.count ?? (this.image?.isTime ? this.extent[0] : 1);
  }

  get frame() {
    return this.state?.time ? this.index : this.position[0];
  }

  /** Seconds from frame to frame, if that is known. */
  get interval() {
    return (this.state?.time ?? this.image)?.interval;
  }

  /** The classes, counting additions and deletions that the kernel has not had yet. */
  get classes() {
    let classes = this.state?.classes ?? [];
    for (const action of this.link.pending) {
      if (action.type === "delete_class") classes = classes.filter(({ value }) => value !== action.value);
      if (action.type !== "add_class") continue;
      const entry = /** @type {LabelClass} */ (action.entry);
      classes = [...classes.filter(({ value }) => value !== entry.value), entry].sort((a, b) => a.value - b.value);
    }
    return classes;
  }

  /** The class that `addClass` would add, if there is room for one. */
  get nextClass() {
    return this.state?.nextClasses.find(({ value }) => !this.classes.some((entry) => entry.value === value));
  }

  /** The image that the user has last gone to, whether or not the kernel has heard yet. */
  get index() {
    return Number(this.link.lastPending("show")?.image ?? this.state?.index ?? 0);
  }

  /** That image's place in the chosen order. */
  get place() {
    return this.order?.indexOf(this.index) ?? this.index;
  }

  /** The tool, or for the region tool the shape that it draws. */
  get shape() {
    return this.tool === "region" ? this.regionShape : this.tool;
  }

  /** The values of the classes whose objects are counted, as the user last chose them. */
  get counted() {
    const pending = this.link.lastPending("configure", ({ name }) => name === "objects")?.value;
    return /** @type {number[] | undefined} */ (pending) ?? this.state?.counted ?? [];
  }

  get counting() {
    return this.counted.length > 0;
  }

  /** Whether the tool edits objects. */
  get editing() {
    return ["cut", "join", "delete", "add"].includes(this.tool);
  }

  /** The key of the object under the pointer, or else of the one last zoomed to; 0 for none. */
  get litObject() {
    if (!this.counting || !this.overlay || this.mode !== "labels" || this.drawing || this.draft) return 0;
    if (!this.hover) return this.spot?.object ?? 0;
    const found = this.viewport.holds(this.hover) ? this.tiles.find(this.planes.objects.plane, this.hover) : null;
    const value = found?.tile.values[found.at] ?? 0;
    return this.hidden.includes(value & 255) ? 0 : value >>> 8;
  }

  /** Whether the tool has a size. */
  get brushing() {
    return ["brush", "airbrush", "eraser"].includes(this.tool);
  }

  /** Whether the image on show has a region. */
  get masked() {
    return this.state?.layers.includes("outside") ?? false;
  }

  get selected() {
    return this.classes.find((entry) => entry.value === this.value) ?? null;
  }

  /** The class of a new object: the selected one, unless that is the background and there is another. */
  get objectValue() {
    const objects = this.classes.filter(({ name }) => name.trim().toLowerCase() !== "background");
    return (objects.find(({ value }) => value === this.value) ?? objects[0] ?? this).value;
  }

  /** How each channel of the image is shown. */
  get channelStyles() {
    return this.#channelStyles.get(this.image?.kind ?? "") ?? [];
  }

  /** The channels in the picture's tiles: those that are on, or else the first. */
  get channels() {
    const on = this.channelStyles.flatMap((style, index) => (style.on ? [index] : []));
    return on.length ? on : [0];
  }

  /** @returns {Display} */
  get display() {
    const { overlay, opacity, outlined, coloured, hidden } = this;
    return { channels: this.channelStyles, overlay, opacity, outlined, coloured, hidden };
  }

  /** A channel's black and white point. @param {number} channel @returns {Range} */
  rangeOf(channel) {
    return this.channelStyles[channel]?.range ?? this.image?.ranges[channel] ?? [0, 1];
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
    this.#watchers.add(watcher);
    watcher();
  }

  /** Returns a function that drops the watchers that `build` adds. @param {() => void} build */
  scope(build) {
    const before = new Set(this.#watchers);
    build();
    const added = [...this.#watchers].filter((watcher) => !before.has(watcher));
    return () => {
      for (const watcher of added) this.#watchers.delete(watcher);
    };
  }

  /** Change what the view shows; the page follows in the next frame. @param {Partial<App>} changes */
  set(changes = {}) {
    Object.assign(this, changes);
    this.#followClasses();
    this.#followPlanes();
    this.#frame ||= requestAnimationFrame(() => this.#update());
  }

  /** Change the project. @param {Action} action */
  act(action) {
    this.link.act(action);
    this.link.push();
  }

  /** The message lasts until the project or the image changes. @param {string} text @param {Notice["kind"]} kind */
  tell(text, kind = "info", id = uniqueId()) {
    this.set({
      notices: [...this.notices.filter((n) => n.text !== text && n.id !== id).slice(-1), { id, kind, text }],
    });
  }

  fit() {
    for (const { viewport } of this.panes) viewport.fit();
    this.set({ spot: null });
  }

  /** @param {number} factor */
  zoom(factor) {
    this.viewport.zoom(factor);
    this.set();
  }

  /** @param {number} slice */
  showSlice(slice, axis = this.panes[0].axis) {
    this.moveTo(/** @type {Voxel} */ (this.position.with(axis, slice)));
  }

  /** Have the planes meet in this voxel. @param {Voxel} voxel */
  moveTo(voxel) {
    if (!this.image || this.drawing) return;
    this.set({ position: this.#within(voxel), spot: null });
    this.#fetch();
  }

  /** @param {number} frame */
  showFrame(frame) {
    if (!this.state?.time) return this.showSlice(frame, 0);
    const [image, { unsent }] = [clamp(frame, 0, this.frames - 1), this.link];
    if (unsent?.type === "show") unsent.image = image;
    else if (!this.drawing) this.link.act({ type: "show", image });
    this.set();
  }

  /** Look along an axis; or, with null, along all three. @param {number | null} axis */
  showPlanes(axis) {
    if (this.drawing) return;
    this.set({ axis: axis ?? 0, linked: axis === null, draft: null, hover: null, pane: this.panes[0] });
    this.#fetch();
  }

  /** @param {number} by */
  stepImage(by) {
    if (!this.state) return;
    this.link.act({ type: "show", image: this.imageAt(clamp(this.place + by, 0, this.state.count - 1)) });
  }

  /** The index of the image at a place in the chosen order. @param {number} place */
  imageAt(place) {
    return this.order?.[place] ?? place;
  }

  /** @param {Mode} mode */
  toggleMode(mode) {
    this.set({ mode: this.mode === mode && this.overlay ? "labels" : mode, overlay: true });
  }

  /** With a tool that has no use for a class, choosing one means that the user wants to paint. @param {number} value */
  chooseClass(value) {
    const leaves = ["region", "cut", "join", "delete"].includes(this.tool);
    this.set(leaves ? { value, tool: "brush", draft: null } : { value });
  }

  addClass() {
    const entry = this.nextClass;
    if (!entry) return;
    this.act({ type: "add_class", entry });
    this.chooseClass(entry.value);
  }

  /** @param {Channel[]} channelStyles */
  setChannelStyles(channelStyles) {
    if (this.image) this.#channelStyles.set(this.image.kind, channelStyles);
    this.set();
  }

  /** @param {number} value */
  toggleHidden(value) {
    const { hidden } = this;
    this.set({ hidden: hidden.includes(value) ? hidden.filter((v) => v !== value) : [...hidden, value] });
  }

  /** Go to the most doubtful region, or to the next one if nothing has changed since. */
  async jumpToDoubt() {
    if (!this.image) return;
    const rank = (this.spot?.rank ?? -1) + 1;
    const [answer] = await this.link.ask({ type: "doubt", image: this.image.index, axis: this.panes[0].axis, rank });
    if (answer) this.visit(/** @type {Spot} */ (answer), { rank });
  }

  /** Zoom to a place, and ring it. @param {Spot} spot @param {{ rank?: number, object?: number }} why */
  visit({ slice, pixel, radius }, why) {
    /** @type {Voxel} */
    const voxel = [slice, ...pixel];
    for (const pane of this.shown) {
      const { viewport } = pane;
      const close = (pane.sizes[1] * Math.min(viewport.width, viewport.height)) / (12 * radius);
      viewport.centre(pane.pixelOf(voxel), Math.max(viewport.scale, close));
    }
    this.set({ position: voxel, spot: { voxel, radius, ...why } });
  }

  /** Fade all objects but those with these keys; null for none. @param {number[] | null} keys */
  highlight(keys) {
    this.set({ highlighted: { keys: keys && new Set(keys), version: this.highlighted.version + 1 } });
  }

  #update() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (this.signal.aborted) return;
    this.#followClasses();
    this.#followPlanes();
    this.#fetch();
    for (const watcher of this.#watchers) watcher();
  }

  /** Ask for what the view now needs. A step through a volume does so without waiting for the next frame. */
  #fetch() {
    if (this.#fetched !== this.#needs()) this.link.refresh();
  }

  /** A shape in the making has the selected class, and goes when its class goes. */
  #followClasses() {
    const { classes, draft } = this;
    if (this.editing && !this.counting) this.tool = "brush";
    if (!this.selected) this.value = classes[0]?.value ?? 0;
    /** @param {number} value */
    const exists = (value) => classes.some((entry) => entry.value === value);
    this.hidden = this.hidden.filter(exists);
    if (!draft?.paint) return;
    if (exists(draft.paint.value)) draft.paint = this.selected;
    else this.draft = null;
  }

  #followPlanes() {
    for (const pane of this.panes) pane.layOut();
    if (this.shown.length > 1) return;
    this.pane = this.panes[0];
    if (this.tool === "crosshair") this.tool = "brush";
  }

  /** The nearest voxel of the image. @param {Voxel} voxel */
  #within(voxel) {
    return /** @type {Voxel} */ (voxel.map((at, axis) => clamp(at, 0, this.extent[axis] - 1)));
  }

  #wanted() {
    return [...new Set(this.shown.flatMap((pane) => pane.wanted))];
  }

  #needs() {
    return JSON.stringify([this.#wanted(), this.display]);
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
    if (JSON.stringify(this.display) !== this.#displays.sent)
      this.#displays = { sent: JSON.stringify(this.display), heard: "" };
    return {
      display: this.#displays.sent === this.#displays.heard ? null : this.display,
      image: this.image?.index ?? null,
      slice: this.position[0],
      planes: { axis: this.axis, linked: this.linked, crosshair: [this.position[1], this.position[2]] },
      tiles: this.#requested,
      drawing: this.drawing,
    };
  }

  /** @param {Reply} reply @param {Uint8Array<ArrayBuffer>[]} buffers */
  async #receive(reply, buffers) {
    const { state } = this;
    if (this.link.isLatest(reply)) this.#displays.heard = this.#displays.sent;
    if (reply.image !== undefined) this.#show(reply.image);
    if (reply.resume && !state) {
      const { zoom, planes, ...style } = reply.resume;
      Object.assign(this, style, { axis: planes.axis, linked: planes.linked });
      if (planes.crosshair) this.position = this.#within([0, ...planes.crosshair]);
      this.#followPlanes();
      this.viewport.place = zoom;
    }
    const mine = reply.tiles.map((header, i) => ({ header, packed: buffers[i] }));
    await Promise.all(
      mine
        .filter(({ header }) => header[0].split("/")[1] === String(this.image?.index))
        .map(({ header, packed }) => this.tiles.put(header, packed, this.extent)),
    );
    const final = reply.final ?? {};
    this.tiles.mark(final);
    this.unsolved = Object.keys(final).filter((name) => !final[name]);
    if (reply.state.revision !== state?.revision) {
      this.tiles.prune((name) => name in this.#requested);
      this.spot = null;
      this.notices = [];
    }
    this.notices = this.notices.filter(({ id }) => id !== LINK_FAILURE);
    this.state = reply.state;
    this.names = reply.names ?? this.names;
    if (reply.slice)
      this.position = this.#within(/** @type {Voxel} */ (this.position.with(reply.slice[1], reply.slice[0])));
    this.summary = reply.summary ?? null;
    if (reply.summary?.reach) this.selectedOnly = reply.summary.selected;
    const applied = this.link.pending.slice(0, reply.ack - this.link.acknowledged);
    this.proposal = reply.proposal ?? null;
    this.#resumes ||= reply.image !== undefined || applied.some(({ type }) => type === "undo" || type === "redo");
    if (this.#resumes && reply.image === undefined) this.#resumeProposal();
    for (const error of reply.errors) this.tell(error, "error");
  }

  /** Take up a proposal that an undo, or a saved project, has brought back. */
  #resumeProposal() {
    this.#resumes = false;
    if (!this.proposal) return;
    const { value, slice, axis } = this.proposal;
    const position = /** @type {Voxel} */ (this.position.with(axis, slice));
    this.set({ tool: "select", value: value ?? this.value, position, axis: this.linked ? this.axis : axis });
  }

  /** @param {ImageInfo | null} image */
  #show(image) {
    if (image?.index === this.image?.index) return;
    if (image) this.pictures.set(image.index, image.picture);
    const [, rows, cols] = image?.extent ?? [1, 1, 1];
    if (image && !this.#channelStyles.has(image.kind)) this.#channelStyles.set(image.kind, image.channelStyles);
    // A brush that is visible on the first picture, whatever its size.
    if (image && !this.state) this.radius = clamp(Math.round(Math.max(rows, cols) / 150), 0, LARGEST_RADIUS);
    const alike = rows === this.extent[1] && cols === this.extent[2];
    Object.assign(this, { image, summary: null, draft: null, spot: null });
    this.position = this.#within(alike ? this.position : [this.position[0], rows >> 1, cols >> 1]);
    this.playing &&= this.frames > 1;
    this.#followPlanes();
  }
}
