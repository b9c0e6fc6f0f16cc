// js/storage.js
var PREFIX = "jupyseg:";
function attempt(use, otherwise) {
  try {
    return use();
  } catch {
    return otherwise;
  }
}
var readStored = (key) => attempt(() => JSON.parse(localStorage.getItem(PREFIX + key) ?? "null"), null);
var store = (key, value) => attempt(() => {
  if (value === null) localStorage.removeItem(PREFIX + key);
  else localStorage.setItem(PREFIX + key, JSON.stringify(value));
  return true;
}, false);
var keysStarting = (start) => attempt(() => Object.keys(localStorage), []).filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length)).sort();

// js/link.js
var PATIENCE_MS = 1500;
var LONGEST_PATIENCE_MS = 12e3;
var MESSAGE_CHARACTERS = 4e6;
var LOCAL = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
var NEAR_MS = 40;
var TRIAL_REQUESTS = 20;
var uniqueId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
function visitorId() {
  const id = String(readStored("visitor") ?? uniqueId() + uniqueId());
  store("visitor", id);
  return id;
}
var Link = class {
  /** Actions that the kernel has not acknowledged, oldest first. @type {Action[]} */
  pending = [];
  /** Whether the kernel has been silent for longer than an answer takes. */
  stalled = false;
  /** Whether the host has said, since the kernel's last reply, that it was restarted or shut down. */
  gone = false;
  /** The number of the last action that the kernel has applied. */
  acknowledged = 0;
  client = uniqueId();
  #visitor = visitorId();
  /** How many of `pending` have been sent. */
  #sent = 0;
  #lastRequest = 0;
  #lastReply = 0;
  #revision = -1;
  #wanted = false;
  #settled = false;
  #patience = PATIENCE_MS;
  #timer = 0;
  #sentAt = 0;
  #quickest = Number.POSITIVE_INFINITY;
  #questions = 0;
  /** @type {{ question: Question, resolve: (answer: [unknown, Uint8Array<ArrayBuffer>]) => void }[]} */
  #asked = [];
  #replies = Promise.resolve();
  #model;
  #host;
  #signal;
  /**
   * @param {Model} model
   * @param {object} host
   * @param {() => View} host.view
   * @param {(reply: Reply, buffers: Uint8Array<ArrayBuffer>[]) => Promise<void>} host.receive
   * @param {() => void} host.changed Called when `busy`, `stalled`, `gone` or `pending` may differ.
   * @param {(error: unknown) => void} host.failed
   * @param {AbortSignal} signal
   */
  constructor(model, host, signal) {
    this.#model = model;
    this.#host = host;
    this.#signal = signal;
    const listener = (reply, views = []) => {
      if (!("client" in reply)) return;
      if (reply.client !== this.client) {
        if (!reply.client || !reply.failure && reply.state.revision !== this.#revision) this.refresh();
        host.changed();
        return;
      }
      if (reply.failure) return host.failed(reply.failure);
      this.#revision = reply.state.revision;
      if (this.isLatest(reply)) this.#quickest = Math.min(this.#quickest, performance.now() - this.#sentAt);
      const buffers = views.map(
        (v) => new Uint8Array(
          /** @type {ArrayBuffer} */
          v.buffer,
          v.byteOffset,
          v.byteLength
        )
      );
      this.#replies = this.#replies.then(() => this.#take(reply, buffers)).catch(host.failed);
    };
    const doubt = () => {
      this.gone = true;
      this.refresh();
      host.changed();
    };
    model.on("msg:custom", listener);
    model.on("comm_live_update", doubt);
    signal.addEventListener("abort", () => {
      model.off("msg:custom", listener);
      model.off("comm_live_update", doubt);
      clearTimeout(this.#timer);
    });
  }
  /** Whether the picture on screen is yet to catch up with an action or a change of view. */
  get busy() {
    return this.pending.length > 0 || !this.#settled;
  }
  /** The last action, if it has not left yet and so can still be changed. */
  get unsent() {
    return this.#sent < this.pending.length ? this.pending.at(-1) : void 0;
  }
  /** The last of `pending` that is of this type. @param {string} type @param {(action: Action) => boolean} test */
  lastPending(type, test = () => true) {
    return this.pending.findLast((action) => action.type === type && test(action));
  }
  /** Whether no request has left since the one that this answers. @param {Reply} reply */
  isLatest(reply) {
    return reply.id === this.#lastRequest;
  }
  /** @param {Action} action */
  act(action) {
    this.pending.push(action);
    this.refresh();
    this.#host.changed();
  }
  /** Ask for the current view, as soon as no request is in flight. */
  refresh() {
    this.#wanted = true;
    this.#settled = false;
    if (this.#lastReply === this.#lastRequest) this.#send();
  }
  /**
   * Ask something that changes nothing. The answer is null if it failed.
   * @param {Action} question
   * @returns {Promise<[unknown, Uint8Array<ArrayBuffer>]>}
   */
  ask(question) {
    return new Promise((resolve) => {
      this.#asked.push({ question: { ...question, id: ++this.#questions }, resolve });
      this.refresh();
    });
  }
  /** Send waiting actions without waiting for a reply: what has left is applied even if the page closes. */
  push() {
    if (this.unsent) this.#send();
  }
  #send() {
    if (this.#signal.aborted) return;
    const first = this.acknowledged + this.#sent + 1;
    const actions = [];
    for (let size = 0; this.#sent < this.pending.length && size < MESSAGE_CHARACTERS; this.#sent++) {
      actions.push(this.pending[this.#sent]);
      size += JSON.stringify(this.pending[this.#sent]).length;
    }
    this.#wanted = this.#sent < this.pending.length;
    const question = this.#asked[0]?.question ?? null;
    const pad = LOCAL && (this.#lastRequest % 200 < TRIAL_REQUESTS || this.#quickest < NEAR_MS);
    const request = {
      client: this.client,
      visitor: this.#visitor,
      id: ++this.#lastRequest,
      first,
      actions,
      question,
      pad
    };
    this.#sentAt = performance.now();
    this.#after(this.#patience, () => {
      this.#patience = Math.min(2 * this.#patience, LONGEST_PATIENCE_MS);
      this.stalled = true;
      const kernel = this.#model.widget_manager?.kernel;
      this.gone ||= kernel === null || kernel?.status === "dead";
      this.#send();
      this.#host.changed();
    });
    try {
      this.#model.send({ ...request, ...this.#host.view() });
    } catch {
    }
  }
  /** @param {number} delay @param {() => void} callback */
  #after(delay, callback) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(callback, delay);
  }
  /** @param {Reply} reply @param {Uint8Array<ArrayBuffer>[]} buffers */
  async #take(reply, buffers) {
    if (reply.id <= this.#lastReply) return;
    await this.#host.receive(reply, buffers);
    const applied = reply.ack - this.acknowledged;
    this.pending.splice(0, applied);
    this.#sent = Math.max(0, this.#sent - applied);
    this.acknowledged = reply.ack;
    this.#lastReply = reply.id;
    this.#settled = reply.settled && this.isLatest(reply) && !this.#wanted;
    this.#patience = PATIENCE_MS;
    this.stalled = this.gone = false;
    if (reply.answer && reply.answer.id === this.#asked[0]?.question.id) {
      this.#asked.shift()?.resolve([reply.answer.value, buffers[reply.tiles.length]]);
    }
    if (this.isLatest(reply)) {
      this.#sent = 0;
      if (this.#wanted) this.#send();
      else if (reply.again !== null) this.#after(reply.again, () => this.#send());
      else if (this.pending.length || this.#asked.length) this.#send();
      else clearTimeout(this.#timer);
    }
    this.#host.changed();
  }
};

// js/errands.js
var AGAIN_MS = 80;
var PATIENCE_MS2 = 5e3;
var pause = (delay) => new Promise((go) => setTimeout(go, delay));
var Errands = class {
  /** @type {Map<string, (reply: ErrandReply) => void>} */
  #waiting = /* @__PURE__ */ new Map();
  #model;
  #signal;
  /** @param {Model} model @param {AbortSignal} signal */
  constructor(model, signal) {
    this.#model = model;
    this.#signal = signal;
    const listener = (reply) => "errand" in reply && this.#waiting.get(reply.errand)?.(reply);
    model.on("msg:custom", listener);
    signal.addEventListener("abort", () => model.off("msg:custom", listener));
  }
  /** Asks until the answer is ready. @param {Errand} errand @returns {Promise<ErrandReply>} */
  ask(errand, again = AGAIN_MS) {
    const id = uniqueId();
    let [timer, patience] = [0, PATIENCE_MS2];
    const send = () => {
      if (this.#signal.aborted) return;
      timer = setTimeout(send, patience);
      patience *= 2;
      try {
        this.#model.send({ ...errand, errand: id });
      } catch {
      }
    };
    return new Promise((resolve) => {
      this.#waiting.set(id, (reply) => {
        clearTimeout(timer);
        patience = PATIENCE_MS2;
        if (reply.ready) {
          this.#waiting.delete(id);
          resolve(reply);
        } else timer = setTimeout(send, again);
      });
      send();
    });
  }
};
function keepUp(app, select3, task) {
  let [running, done] = [false, ""];
  async function run() {
    const value = select3();
    if (running || !value || JSON.stringify(value) === done) return;
    [running, done] = [true, JSON.stringify(value)];
    if (await task(value) === false) done = "";
    running = false;
    run();
  }
  app.watch(select3, run);
}

// js/tiles.js
var SIDE = 512;
var LEAST_SIDE = 128;
var SMALL = 1 << 20;
var CACHE_BYTES = 192 << 20;
var ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array
};
var axisOf = (plane) => Number(plane.split("/")[2].split(":")[1] ?? 0);
var isOverlay = (plane) => /^(labels|probability|uncertainty|objects)/.test(plane);
var spanOf = (plane, level) => (isOverlay(plane) ? Math.max(LEAST_SIDE, SIDE >> level + Math.sign(axisOf(plane))) : SIDE) << level;
function placeOf(name, extent) {
  const [rows, cols] = extent.toSpliced(axisOf(name), 1);
  const parts = name.split("/");
  const [level, row2, col] = parts.slice(3).map(Number);
  const [step, span] = [1 << level, spanOf(name, level)];
  const [top, left] = [row2 * span, col * span];
  return {
    plane: parts.slice(0, 3).join("/"),
    step,
    top,
    left,
    rows: Math.ceil(Math.min(span, rows - top) / step),
    cols: Math.ceil(Math.min(span, cols - left) / step)
  };
}
var topLevel = ({ rows, cols }) => Math.max(0, Math.ceil(Math.log2(Math.max(rows, cols) / SIDE)));
function levelFor(viewport, density) {
  if (viewport.rows * viewport.cols <= SMALL) return 0;
  const scale2 = Math.max(viewport.scale, viewport.rowScale);
  return Math.min(Math.max(0, Math.floor(0.3 - Math.log2(scale2 * density))), topLevel(viewport));
}
function tileNames(plane, level, viewport) {
  const whole = { top: 0, left: 0, bottom: viewport.rows, right: viewport.cols };
  const cheap = viewport.rows * viewport.cols <= SMALL && !(viewport.axis && isOverlay(plane));
  const { top, left, bottom, right } = cheap ? whole : viewport.visible;
  const span = spanOf(plane, level);
  const names = [];
  for (let row2 = Math.floor(top / span); row2 * span < bottom; row2++) {
    for (let col = Math.floor(left / span); col * span < right; col++) {
      names.push(`${plane}/${level}/${row2}/${col}`);
    }
  }
  return names;
}
async function inflate(packed2) {
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const [data] = await Promise.all([new Response(stream.readable).arrayBuffer(), writer.write(packed2), writer.close()]);
  return data;
}
function expandRuns(packed2, dtype) {
  const Values = ARRAYS[dtype];
  const count = packed2.length / (4 + Values.BYTES_PER_ELEMENT);
  const ends = new Uint32Array(packed2.slice(0, 4 * count).buffer);
  const runs = new Values(packed2.slice(4 * count).buffer);
  const values = new Values(ends.at(-1) ?? 0);
  for (let i = 0; i < count; i++) values.fill(runs[i], ends[i - 1] ?? 0, ends[i]);
  return values;
}
function splitShares(bytes) {
  const [count] = bytes;
  const size = (bytes.length - 1 - count) / count;
  const shares = Array.from({ length: count }, (_, i) => ({
    value: bytes[1 + i],
    plane: bytes.subarray(1 + count + i * size, 1 + count + (i + 1) * size)
  }));
  const [values, most] = [new Uint8Array(size), new Uint8Array(size)];
  for (const { value, plane } of shares) {
    for (let i = 0; i < size; i++) {
      if (plane[i] <= most[i]) continue;
      most[i] = plane[i];
      values[i] = value;
    }
  }
  return { shares, values };
}
var Tiles = class {
  /** @type {Map<string, Tile>} */
  #held = /* @__PURE__ */ new Map();
  #bytes = 0;
  /** @param {string} name */
  get(name) {
    const tile = this.#held.get(name);
    if (tile) {
      this.#held.delete(name);
      this.#held.set(name, tile);
    }
    return tile;
  }
  /** @param {Reply["tiles"][number]} header @param {Uint8Array<ArrayBuffer>} packed @param {Voxel} extent */
  async put([name, version, encoding], packed2, extent) {
    const values = encoding && encoding !== "shares" ? expandRuns(packed2, encoding) : new Uint8Array(packed2.length ? await inflate(packed2) : new ArrayBuffer(0));
    const { canvas, pending } = this.#held.get(name) ?? {};
    this.#drop(name);
    const content = encoding === "shares" ? splitShares(new Uint8Array(values.buffer)) : { values };
    const tile = { ...placeOf(name, extent), version, data: values.buffer, ...content, canvas, pending };
    this.#held.set(name, tile);
    this.#bytes += weight(tile);
    for (const oldest of this.#held.keys()) {
      if (this.#bytes <= CACHE_BYTES) break;
      this.#drop(oldest);
    }
  }
  /** @param {Record<string, boolean>} final Whether each of these tiles is the result's own. */
  mark(final) {
    for (const [name, is] of Object.entries(final)) {
      const tile = this.#held.get(name);
      if (tile) tile.pending = !is;
    }
  }
  /** Drop what a change has made untrue, apart from `kept`, which has just been brought up to date. @param {(name: string) => boolean} kept */
  prune(kept) {
    for (const name of this.#held.keys()) {
      if (!name.startsWith("picture") && !kept(name)) this.#drop(name);
    }
  }
  /**
   * What to draw for a plane, back to front: the tiles asked for, over other levels while some are missing.
   * @param {string} plane @param {number} level @param {Viewport} viewport
   */
  covering(plane, level, viewport) {
    const wanted = tileNames(plane, level, viewport).map((name) => this.get(name));
    const held = wanted.filter((tile) => tile !== void 0);
    if (held.length === wanted.length) return held;
    const { top, left, bottom, right } = viewport.visible;
    const others = [...this.#held.values()].filter(
      (t) => t.plane === plane && t.step !== 1 << level && !t.pending && t.top < bottom && t.left < right && t.top + t.rows * t.step > top && t.left + t.cols * t.step > left
    );
    return [...others.sort((a, b) => b.step - a.step), ...held];
  }
  /** The finest tile held, and not pending, that has a pixel, and the pixel's place in it. @param {string} plane @param {Pixel} pixel */
  find(plane, [row2, col]) {
    for (let level = 0; level < 16; level++) {
      const span = spanOf(plane, level);
      const tile = this.#held.get(`${plane}/${level}/${Math.floor(row2 / span)}/${Math.floor(col / span)}`);
      if (tile && !tile.pending)
        return { tile, at: (row2 - tile.top >> level) * tile.cols + (col - tile.left >> level) };
    }
    return null;
  }
  /** @param {string} name */
  #drop(name) {
    const tile = this.#held.get(name);
    if (tile) this.#bytes -= weight(tile);
    this.#held.delete(name);
  }
};
var weight = (tile) => tile.data.byteLength + 4 * tile.rows * tile.cols;

// js/viewport.js
var clamp = (value, low, high) => Math.min(Math.max(value, low), high);
var LARGEST_SCALE = 64;
var KEPT_PX = 40;
var Viewport = class {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;
  rows = 1;
  cols = 1;
  /** A pixel's height over its width. */
  aspect = 1;
  axis = 0;
  /** Whether the image follows the size of the stage. */
  fitted = true;
  get rowScale() {
    return this.scale * this.aspect;
  }
  get fitScale() {
    return Math.min(this.width / this.cols, this.height / (this.rows * this.aspect)) || 1;
  }
  /** Images of one size share a view, so that one spot can be compared across them.
   * @param {number} rows @param {number} cols @param {number} aspect @param {number} axis */
  show(rows, cols, aspect, axis) {
    if (rows === this.rows && cols === this.cols && aspect === this.aspect && axis === this.axis) return;
    Object.assign(this, { rows, cols, aspect, axis });
    this.fit();
  }
  /** @param {number} width @param {number} height */
  resize(width, height) {
    const [dx, dy] = [(width - this.width) / 2, (height - this.height) / 2];
    Object.assign(this, { width, height });
    if (this.fitted) this.fit();
    else this.pan(dx, dy);
  }
  fit() {
    this.centre([0, 0], this.fitScale);
    this.fitted = true;
  }
  /** Bring a pixel as near the middle as leaves no more of the stage bare. @param {Pixel} pixel @param {number} scale */
  centre([row2, col], scale2) {
    const offset = (at, pixels, room, size) => {
      const spare = room - pixels * size;
      return spare > 0 ? spare / 2 : clamp(room / 2 - (at + 0.5) * size, spare, 0);
    };
    this.scale = scale2;
    this.x = offset(col, this.cols, this.width, scale2);
    this.y = offset(row2, this.rows, this.height, this.rowScale);
    this.fitted = false;
  }
  /** The point in the middle of the stage, and the scale; null while fitted. @returns {Place} */
  get place() {
    const { width, height, x, y, scale: scale2 } = this;
    return this.fitted ? null : [(height / 2 - y) / this.rowScale, (width / 2 - x) / scale2, scale2];
  }
  set place(place) {
    if (!place) return;
    const [row2, col, scale2] = place;
    const y = this.height / 2 - row2 * scale2 * this.aspect;
    Object.assign(this, { scale: scale2, x: this.width / 2 - col * scale2, y, fitted: false });
  }
  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.x = clamp(this.x + dx, KEPT_PX - this.cols * this.scale, this.width - KEPT_PX);
    this.y = clamp(this.y + dy, KEPT_PX - this.rows * this.rowScale, this.height - KEPT_PX);
    this.fitted = false;
  }
  /** Zoom, keeping still what lies at (x, y). @param {number} factor */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const { fitScale } = this;
    const scale2 = clamp(this.scale * factor, Math.min(fitScale / 2, 1), Math.max(fitScale, LARGEST_SCALE));
    const growth = scale2 / this.scale - 1;
    this.scale = scale2;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }
  /** @param {number} x @param {number} y @returns {Pixel} */
  pixelAt(x, y) {
    return [Math.floor((y - this.y) / this.rowScale), Math.floor((x - this.x) / this.scale)];
  }
  /** The centre of a pixel on the stage. @param {Pixel} pixel @returns {[number, number]} */
  pointOf([row2, col]) {
    return [this.x + (col + 0.5) * this.scale, this.y + (row2 + 0.5) * this.rowScale];
  }
  /** How far apart two pixels are on the stage. @param {Pixel} a @param {Pixel} b */
  apart(a, b) {
    return Math.hypot((a[0] - b[0]) * this.rowScale, (a[1] - b[1]) * this.scale);
  }
  /** @param {Pixel} pixel */
  holds([row2, col]) {
    return row2 >= 0 && col >= 0 && row2 < this.rows && col < this.cols;
  }
  /** The image's pixels that are on the stage; `bottom` and `right` are one past the last. */
  get visible() {
    const [top, left] = this.pixelAt(0, 0);
    const [bottom, right] = this.pixelAt(this.width, this.height);
    return {
      top: clamp(top, 0, this.rows),
      left: clamp(left, 0, this.cols),
      bottom: clamp(bottom + 1, 0, this.rows),
      right: clamp(right + 1, 0, this.cols)
    };
  }
};

// js/pane.js
var Pane = class {
  viewport = new Viewport();
  #app;
  #place;
  /** @param {App} app @param {number} place 0 for the main pane; 1 and 2 show the other planes beside it. */
  constructor(app, place) {
    this.#app = app;
    this.#place = place;
  }
  /** The axis that it looks along. */
  get axis() {
    const main = this.#app.isVolume ? this.#app.axis : 0;
    return [main, ...[0, 1, 2].toSpliced(main, 1)][this.#place];
  }
  get slice() {
    return this.#app.position[this.axis];
  }
  /** A pixel's height and width, in the units of the brush. */
  get sizes() {
    return this.pixelOf(this.#app.image?.sizes ?? [1, 1, 1]);
  }
  /** Whether it is shown with its first row at the bottom. */
  get flipped() {
    return this.axis > 0 && !!this.#app.image?.upsideDown;
  }
  /** What an action needs to say where it is. */
  get where() {
    return { image: this.#app.image?.index ?? 0, slice: this.slice, axis: this.axis };
  }
  /** The pixels on the stage, as top, left, bottom and right. */
  get view() {
    const { top, left, bottom, right } = this.viewport.visible;
    return [top, left, bottom, right];
  }
  /** Whether something lies in this plane. @param {{ image?: unknown, slice?: unknown, axis?: unknown }} place */
  has({ image, slice, axis = 0 }) {
    return image === this.#app.image?.index && slice === this.slice && axis === this.axis;
  }
  /** @param {Voxel} voxel */
  pixelOf(voxel) {
    return (
      /** @type {Pixel} */
      voxel.toSpliced(this.axis, 1)
    );
  }
  /** @param {Pixel} pixel */
  voxelOf(pixel) {
    return (
      /** @type {Voxel} */
      pixel.toSpliced(this.axis, 0, this.slice)
    );
  }
  /** Fit the viewport to the image and the axis, if those have changed its shape. */
  layOut() {
    const [high, wide] = this.sizes;
    this.viewport.show(...this.pixelOf(this.#app.extent), high / wide, this.axis);
  }
  /** The name and level of each layer's tiles. */
  get planes() {
    const app = this.#app;
    const where = `${app.image?.index}/${this.slice}${this.axis ? `:${this.axis}` : ""}`;
    const level = levelFor(this.viewport, 1);
    const map = app.mode === "probability" ? `probability:${app.value}` : app.mode;
    return {
      picture: { plane: `picture:${app.channels}/${where}`, level: levelFor(this.viewport, devicePixelRatio) },
      seeds: { plane: `seeds/${where}`, level },
      outside: { plane: `outside/${where}`, level },
      objects: { plane: `objects/${where}`, level },
      labels: { plane: `labels/${where}`, level },
      map: { plane: `${map}/${where}`, level }
    };
  }
  /** Whether there is a picture to draw on. */
  get showing() {
    const { plane, level } = this.planes.picture;
    return this.#app.image !== null && this.#app.tiles.covering(plane, level, this.viewport).length > 0;
  }
  /** The tiles on the stage, and the whole picture at its coarsest to stand in while panning. */
  get wanted() {
    if (!this.#app.image || !this.viewport.width) return [];
    const { picture, outside, objects, ...others } = this.planes;
    const overview = { ...picture, level: levelFor(this.viewport, 0) };
    const planes = [
      overview,
      picture,
      ...Object.values(others),
      ...this.#app.masked ? [outside] : [],
      ...this.#app.counting ? [objects] : []
    ];
    return planes.flatMap(({ plane, level }) => tileNames(plane, level, this.viewport));
  }
};

// js/app.js
var LARGEST_RADIUS = 200;
var LINK_FAILURE = "link";
var App = class {
  /** @type {State | null} */
  state = null;
  /** @type {ImageInfo | null} */
  image = null;
  /** @type {Summary | null} */
  summary = null;
  /** The names of the overlay's tiles that are not solved yet. @type {string[]} */
  unsolved = [];
  /** The last summary's `selected`. */
  selectedOnly = false;
  /** @type {string[]} */
  names = [];
  /** Of each image that has been on show, by index. @type {Map<number, ImageInfo["picture"]>} */
  pictures = /* @__PURE__ */ new Map();
  /** Whether the browser's storage took the strokes that the kernel has not. */
  unsentKept = false;
  /** This view's own errors and tips. @type {Notice[]} */
  notices = [];
  /** @type {Tool} */
  tool = "brush";
  /** @type {"ellipse" | "rectangle" | "polygon"} */
  regionShape = "ellipse";
  /** @type {NonNullable<Stroke["how"]>} */
  regionEffect = "set";
  /** @type {Mode} */
  mode = "labels";
  /** The selected class's value. */
  value = 0;
  radius = 4;
  /** The voxel in which the three planes meet. @type {Voxel} */
  position = [0, 0, 0];
  /** The axis that the main pane looks along, if the image is a volume. */
  axis = 0;
  /** Whether a volume's three planes all show. */
  linked = false;
  playing = false;
  overlay = true;
  outlined = false;
  opacity = 0.45;
  /** Class values. @type {number[]} */
  hidden = [];
  help = false;
  /** Whether the contact sheet is open. */
  sheet = false;
  /** The place of the sheet's cursor. */
  cursor = 0;
  /** The images' indices in the order of doubt, if that is chosen. @type {number[] | null} */
  order = null;
  /** Whether the question before starting over is up. */
  confirming = false;
  /** Whether Space is held. */
  panning = false;
  /** Whether Space has just gone down, and has not been used to pan. */
  tapped = false;
  /** Whether a brush is down. */
  drawing = false;
  /** The pixel under the pointer. @type {Pixel | null} */
  hover = null;
  /** A polygon, rectangle or ellipse in the making. @type {Stroke | null} */
  draft = null;
  /** The object that the Select tool has proposed. @type {Proposal | null} */
  proposal = null;
  /** What a click would propose. @type {{ pixel: Pixel, slice: number, outline: Outline } | null} */
  preview = null;
  /** The doubtful region or the object last zoomed to. @type {{ voxel: Voxel, radius: number, rank?: number, object?: number } | null} */
  spot = null;
  /** Whether each object has a colour of its own. */
  coloured = false;
  /** Whether the histogram shows while objects are counted. */
  showsHistogram = true;
  /** @type {{ keys: Set<number> | null, version: number }} */
  highlighted = { keys: null, version: 0 };
  /** Each object's track, by its image and its key. @type {{ byImage: Map<number, Map<number, number>>, version: number }} */
  tracks = { byImage: /* @__PURE__ */ new Map(), version: 0 };
  panes = [0, 1, 2].map((place) => new Pane(this, place));
  /** The pane that is under the pointer or is being drawn in; else the main one. */
  pane = this.panes[0];
  tiles = new Tiles();
  /** @type {Set<() => void>} */
  #watchers = /* @__PURE__ */ new Set();
  /** By the kind of image. @type {Map<string, Channel[]>} */
  #channelStyles = /* @__PURE__ */ new Map();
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
        failed: (error) => this.tell(String(error), "error", LINK_FAILURE)
      },
      signal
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
      const entry = (
        /** @type {LabelClass} */
        action.entry
      );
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
    return (
      /** @type {number[] | undefined} */
      pending ?? this.state?.counted ?? []
    );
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
    const on = this.channelStyles.flatMap((style, index) => style.on ? [index] : []);
    return on.length ? on : [0];
  }
  /** @returns {Display} */
  get display() {
    const { overlay, opacity, outlined, coloured: coloured2, hidden } = this;
    return { channels: this.channelStyles, overlay, opacity, outlined, coloured: coloured2, hidden };
  }
  /** A channel's black and white point. @param {number} channel @returns {Range} */
  rangeOf(channel) {
    return this.channelStyles[channel]?.range ?? this.image?.ranges[channel] ?? [0, 1];
  }
  /**
   * Call `apply` now, and whenever what `select` returns has changed.
   * @template T @param {() => T} select @param {(value: T) => void} apply
   */
  watch(select3, apply) {
    let seen;
    const watcher = () => {
      const value = select3();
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
      notices: [...this.notices.filter((n) => n.text !== text && n.id !== id).slice(-1), { id, kind, text }]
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
    this.moveTo(
      /** @type {Voxel} */
      this.position.with(axis, slice)
    );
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
    if (answer) this.visit(
      /** @type {Spot} */
      answer,
      { rank }
    );
  }
  /** Zoom to a place, and ring it. @param {Spot} spot @param {{ rank?: number, object?: number }} why */
  visit({ slice, pixel, radius }, why) {
    const voxel = [slice, ...pixel];
    for (const pane of this.shown) {
      const { viewport } = pane;
      const close = pane.sizes[1] * Math.min(viewport.width, viewport.height) / (12 * radius);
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
    return (
      /** @type {Voxel} */
      voxel.map((at, axis) => clamp(at, 0, this.extent[axis] - 1))
    );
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
      drawing: this.drawing
    };
  }
  /** @param {Reply} reply @param {Uint8Array<ArrayBuffer>[]} buffers */
  async #receive(reply, buffers) {
    const { state } = this;
    if (this.link.isLatest(reply)) this.#displays.heard = this.#displays.sent;
    if (reply.image !== void 0) this.#show(reply.image);
    if (reply.resume && !state) {
      const { zoom, planes, ...style } = reply.resume;
      Object.assign(this, style, { axis: planes.axis, linked: planes.linked });
      if (planes.crosshair) this.position = this.#within([0, ...planes.crosshair]);
      this.#followPlanes();
      this.viewport.place = zoom;
    }
    const mine = reply.tiles.map((header, i) => ({ header, packed: buffers[i] }));
    await Promise.all(
      mine.filter(({ header }) => header[0].split("/")[1] === String(this.image?.index)).map(({ header, packed: packed2 }) => this.tiles.put(header, packed2, this.extent))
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
      this.position = this.#within(
        /** @type {Voxel} */
        this.position.with(reply.slice[1], reply.slice[0])
      );
    this.summary = reply.summary ?? null;
    if (reply.summary?.reach) this.selectedOnly = reply.summary.selected;
    const applied = this.link.pending.slice(0, reply.ack - this.link.acknowledged);
    this.proposal = reply.proposal ?? null;
    this.#resumes ||= reply.image !== void 0 || applied.some(({ type }) => type === "undo" || type === "redo");
    if (this.#resumes && reply.image === void 0) this.#resumeProposal();
    for (const error of reply.errors) this.tell(error, "error");
  }
  /** Take up a proposal that an undo, or a saved project, has brought back. */
  #resumeProposal() {
    this.#resumes = false;
    if (!this.proposal) return;
    const { value, slice, axis } = this.proposal;
    const position = (
      /** @type {Voxel} */
      this.position.with(axis, slice)
    );
    this.set({ tool: "select", value: value ?? this.value, position, axis: this.linked ? this.axis : axis });
  }
  /** @param {ImageInfo | null} image */
  #show(image) {
    if (image?.index === this.image?.index) return;
    if (image) this.pictures.set(image.index, image.picture);
    const [, rows, cols] = image?.extent ?? [1, 1, 1];
    if (image && !this.#channelStyles.has(image.kind)) this.#channelStyles.set(image.kind, image.channelStyles);
    if (image && !this.state) this.radius = clamp(Math.round(Math.max(rows, cols) / 150), 0, LARGEST_RADIUS);
    const alike = rows === this.extent[1] && cols === this.extent[2];
    Object.assign(this, { image, summary: null, draft: null, spot: null });
    this.position = this.#within(alike ? this.position : [this.position[0], rows >> 1, cols >> 1]);
    this.playing &&= this.frames > 1;
    this.#followPlanes();
  }
};

// js/icons.js
var ICONS = {
  brush: "M8.2 10.2l6.6-6.6a1.4 1.4 0 012 2l-6.6 6.6zM8.2 10.2c-2.4-.3-3.5 1.2-3.7 3-.1 1.2-.6 2-1.5 2.7 3.5 1.2 7.5.3 7.2-3.7",
  airbrush: "M4 9.5a1.5 1.5 0 011.5-1.5h4A1.5 1.5 0 0111 9.5V17H4zM6 8V4.5h3V8M12.5 5h.01M15 3.5h.01M15 6.5h.01M17.5 2.5h.01M17.5 5h.01M17.5 8h.01",
  eraser: "M7 16.5l-3.6-3.6a1.3 1.3 0 010-1.8l7.3-7.3a1.3 1.3 0 011.8 0l4.1 4.1a1.3 1.3 0 010 1.8l-6.8 6.8M7 16.5h10M6.8 7.7l5.9 5.9",
  polygon: "M9 3l8 4-2 9-9.5.5L3 8z",
  rectangle: "M3.5 5h13v10h-13z",
  accept: "M3.5 16.5l8-8M13.5 2.5v2M17.5 6.5h-2M16.3 3.7l-1 1M16.3 9.3l-1-1M10.7 3.7l1 1",
  region: "M3 3h14v14H3zM10 5.8a4.2 4.2 0 100 8.4 4.2 4.2 0 000-8.4",
  pan: "M10 2.5v15M2.5 10h15M8 4.5l2-2 2 2M8 15.5l2 2 2-2M4.5 8l-2 2 2 2M15.5 8l2 2-2 2",
  select: "M8 8l3.4 9.5 1.7-4.4 4.4-1.7zM5.2 12.6A5.3 5.3 0 1112.6 5.2",
  crosshair: "M10 2.5v5M10 12.5v5M2.5 10h5M12.5 10h5",
  play: "M6.5 4.5v11l9-5.5z",
  undo: "M7 4L3.5 7.5 7 11M3.5 7.5H12a4.25 4.25 0 010 8.5H8",
  redo: "M13 4l3.5 3.5L13 11M16.5 7.5H8A4.25 4.25 0 008 16h4",
  eye: "M2 10s3-5.5 8-5.5 8 5.5 8 5.5-3 5.5-8 5.5S2 10 2 10zM10 7.7a2.3 2.3 0 100 4.6 2.3 2.3 0 000-4.6",
  probability: "M2.5 15.5c4.5 0 4.5-11 7.5-11s3 11 7.5 11",
  uncertainty: "M3 7.5c2.5-3.5 4.5-1.5 7 0s4.5 2.5 7-1M3 13.5c2.5-3.5 4.5-1.5 7 0s4.5 2.5 7-1",
  doubt: "M10 4.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11M10 2v5M10 13v5M2 10h5M13 10h5",
  display: "M3 6h6M13 6h4M3 14h3M10 14h7M11 4a2 2 0 100 4 2 2 0 000-4M8 12a2 2 0 100 4 2 2 0 000-4",
  fit: "M3 7V3.5h3.5M17 7V3.5h-3.5M3 13v3.5h3.5M17 13v3.5h-3.5M7 7.5h6v5H7z",
  fullscreen: "M12 3.5h4.5V8M8 16.5H3.5V12M16.5 3.5l-5 5M3.5 16.5l5-5",
  folder: "M2.5 5.5a1 1 0 011-1h4l2 2h7a1 1 0 011 1V15a1 1 0 01-1 1h-13a1 1 0 01-1-1z",
  help: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15M7.8 8a2.2 2.2 0 113.3 1.9c-.7.4-1.1.8-1.1 1.5M10 14h.01",
  download: "M10 3v9.5M6 9l4 4 4-4M4 16.5h12",
  upload: "M10 13V3.5M6 7l4-4 4 4M4 16.5h12",
  restart: "M3.5 3.5v4h4M3.7 7.5A6.7 6.7 0 113.5 12",
  trash: "M3.5 5.5h13M8 5.5v-2h4v2M5 5.5l.8 11h8.4l.8-11M8.5 9v4.5M11.5 9v4.5",
  add: "M10 4.5v11M4.5 10h11",
  edit: "M3.5 16.5l.8-3.5 9-9a1.9 1.9 0 012.7 2.7l-9 9zM12 5.3L14.7 8",
  previous: "M12 5l-5 5 5 5",
  next: "M8 5l5 5-5 5",
  check: "M4 10.5l4 4 8-9",
  more: "M4.5 9.4v1.2M10 9.4v1.2M15.5 9.4v1.2M4 10h1M9.5 10h1M15 10h1",
  sheet: "M3.5 3.5h5v5h-5zM11.5 3.5h5v5h-5zM3.5 11.5h5v5h-5zM11.5 11.5h5v5h-5z",
  network: "M6 5.8l8 3.4M6 14.2l8-3.4M4.5 7v6M4.5 3.3a1.8 1.8 0 100 3.6 1.8 1.8 0 000-3.6M4.5 13.1a1.8 1.8 0 100 3.6 1.8 1.8 0 000-3.6M15.7 8.2a1.8 1.8 0 100 3.6 1.8 1.8 0 000-3.6",
  cut: "M7.3 12.8L15 3M12.7 12.8L5 3M5.5 12a2.3 2.3 0 100 4.6 2.3 2.3 0 000-4.6M14.5 12a2.3 2.3 0 100 4.6 2.3 2.3 0 000-4.6",
  join: "M10 7.2a4.2 4.2 0 100 5.6 4.2 4.2 0 100-5.6",
  delete: "M10 3.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13M7.6 7.6l4.8 4.8M12.4 7.6l-4.8 4.8",
  histogram: "M4 16.5v-4M8 16.5v-12M12 16.5v-8M16 16.5v-2.5",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9"
};

// js/dom.js
var CARD_PX = 360;
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
var box = (name, ...children) => el("div", { class: `jsg-${name}` }, ...children);
var group = (label, ...children) => el("div", { class: "jsg-group", role: "group", "aria-label": label }, ...children);
function svgPath(viewBox) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", viewBox);
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return [svg, path];
}
function icon(name) {
  const [svg, path] = svgPath("0 0 20 20");
  path.setAttribute("d", ICONS[name]);
  return svg;
}
function button(app, { label, icon: name, text = !name, tip = label, click, pressed, enabled }) {
  const element = el("button", { type: "button", "aria-label": label, title: tip });
  if (name) element.append(icon(name));
  if (text) element.append(el("span", {}, text === true ? label : text));
  element.addEventListener("click", () => (enabled?.() ?? true) && click());
  if (pressed) app.watch(pressed, (on) => element.setAttribute("aria-pressed", String(on)));
  if (enabled) app.watch(enabled, (on) => element.setAttribute("aria-disabled", String(!on)));
  return element;
}
function slider(app, { label, range: [min, max, step], get, set }) {
  const input = el("input", { type: "range", min, max, step, "aria-label": label, title: label });
  input.addEventListener("input", () => set(input.valueAsNumber));
  app.watch(get, (value) => {
    input.valueAsNumber = value;
  });
  return input;
}
function select(app, { label, options, get, set }) {
  const element = el("select", { "aria-label": label, title: label });
  element.addEventListener("change", () => set(options()[element.selectedIndex][1]));
  app.watch(options, (all) => element.replaceChildren(...all.map(([text]) => el("option", {}, text))));
  app.watch(
    () => [options().findIndex(([, value]) => value === get()), options().join()],
    ([index]) => {
      element.selectedIndex = Number(index);
    }
  );
  return element;
}
function live(app, name, get) {
  const element = el("span", { class: `jsg-${name}` });
  app.watch(get, (text) => element.replaceChildren(text));
  return element;
}
function when(app, condition, element) {
  app.watch(
    () => Boolean(condition()),
    (on) => element.toggleAttribute("hidden", !on)
  );
  return element;
}
var counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
var capital = (word) => word[0].toUpperCase() + word.slice(1);
var field = (label, ...controls) => box("field", el("span", {}, label), ...controls);
function popover(app, options, ...children) {
  const card = el(
    "div",
    { class: "jsg-card", popover: "auto", role: "dialog", "aria-label": options.label, tabindex: -1 },
    ...children
  );
  const opener = button(app, { ...options, click() {
  } });
  opener.popoverTargetElement = card;
  card.addEventListener("beforetoggle", () => {
    const { right, top, bottom } = opener.getBoundingClientRect();
    const [above, below] = [top, innerHeight - bottom];
    const place = below >= Math.min(above, CARD_PX) ? `top:${bottom + 4}px` : `bottom:${innerHeight - top + 4}px`;
    card.style.cssText = `--right:${right}px;${place};max-height:${(place[0] === "t" ? below : above) - 12}px`;
    app.set();
  });
  card.addEventListener(
    "toggle",
    () => card.matches(":popover-open:not(:focus-within)") && card.focus({ preventScroll: true })
  );
  return { card, opener, element: box("opener", opener, card) };
}

// js/settings.js
var REACHES = {
  auto: "Let the strokes decide",
  near: "Only what is near the strokes, such as one object",
  everywhere: "Whatever looks like the strokes, such as all cells"
};
var MENUS = ["method", "classifier", "solver", "backbone", "device", "scale"];
var chosen = (app, name, heard) => (
  /** @type {T | undefined} */
  app.link.lastPending("configure", (action) => action.name === name)?.value ?? heard
);
function configure(app, name, value) {
  const { unsent } = app.link;
  if (unsent?.type === "configure" && unsent.name === name) unsent.value = value;
  else app.link.act({ type: "configure", name, value });
  app.set();
}
function setting(app, name, ...controls) {
  const element = el("fieldset", {}, ...controls);
  app.watch(
    () => app.state?.idle[name] ?? "",
    (reason2) => Object.assign(element, { disabled: !!reason2, title: reason2 })
  );
  return element;
}
function reason(app, ...names) {
  const text = () => names.map((name) => app.state?.idle[name]).find(Boolean) ?? "";
  return when(app, text, live(app, "note", text));
}
function features(app) {
  const known = () => Object.entries(app.state?.more.features ?? {});
  const heard = () => known().flatMap(([name, on]) => on ? [name] : []);
  const ticks = box("ticklist");
  const boxes = () => [...ticks.querySelectorAll("input")];
  ticks.addEventListener("change", () => {
    const ticked = boxes().flatMap(({ checked, value }) => checked ? [value] : []);
    configure(app, "features", ticked);
  });
  app.watch(
    () => ({ names: known().map(([name]) => name), ticked: chosen(app, "features", heard()) }),
    ({ names, ticked }) => {
      if (!ticks.children.length)
        ticks.append(
          ...names.map(
            (name) => el("label", {}, el("input", { type: "checkbox", value: name, "aria-label": name }), name)
          )
        );
      for (const input of boxes()) input.checked = ticked.includes(input.value);
    }
  );
  const caption = live(app, "note", () => app.state?.more.caption ?? "");
  return setting(app, "features", box("column", caption, ticks));
}
function moreSettings(app) {
  const menus = MENUS.map((name) => {
    const menu = () => app.state?.more.menus[name];
    const input = select(app, {
      label: capital(name),
      options: () => menu()?.options ?? [],
      get: () => chosen(app, name, menu()?.value),
      set: (value) => configure(app, name, value)
    });
    return setting(app, name, field(capital(name), input));
  });
  const options = { label: "More settings", icon: (
    /** @type {const} */
    "more"
  ) };
  return popover(app, options, reason(app, "method"), ...menus, el("hr"), features(app)).element;
}
function settingsBar(app) {
  const smoothness = () => chosen(app, "smoothness", app.state?.smoothness ?? 1);
  const input = slider(app, {
    label: "Smoothness",
    range: [-17, 16, 1],
    get: () => Math.max(-17, Math.round(4 * Math.log2(smoothness()))),
    set: (step) => configure(app, "smoothness", step < -16 ? 0 : Number((2 ** (step / 4)).toPrecision(2)))
  });
  const reach = () => chosen(app, "reach", app.state?.reach);
  const reaches = Object.entries(REACHES).map(([value, tip]) => {
    const element = button(app, {
      label: capital(value),
      tip,
      click: () => configure(app, "reach", value),
      pressed: () => reach() === value
    });
    app.watch(
      () => reach() === "auto" && app.summary?.reach === value,
      (picked) => {
        element.classList.toggle("jsg-picked", picked);
        element.title = picked ? `${tip}. Auto chose this` : tip;
        element.setAttribute("aria-current", String(picked));
      }
    );
    return element;
  });
  const amount = live(app, "size", () => smoothness() ? `×${smoothness()}` : "none");
  return el(
    "div",
    { class: "jsg-bar jsg-settings" },
    setting(app, "smoothness", group("Smoothing", el("span", {}, "Smoothness"), input, amount)),
    box(
      "side",
      setting(app, "reach", group("Reach", el("span", {}, "Reach"), box("switch", ...reaches))),
      moreSettings(app)
    ),
    reason(app, "smoothness", "reach")
  );
}

// js/classes.js
function percent(share) {
  if (share > 0 && share < 5e-3) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}
function shareOf({ summary, image, masked, counted: values }, value) {
  if (!summary) return ["–", ""];
  const unknown = summary.counting ? ["…", "Still being counted"] : ["–", "Too large to count here"];
  if (values.includes(value)) {
    const count = summary.counts?.[value];
    if (count === void 0) return unknown;
    const area = summary.shares ? `, on ${(100 * (summary.shares[value] ?? 0)).toFixed(2)}% of the pixels` : "";
    return [`× ${count}`, counted(count, "object") + area];
  }
  if (!summary.shares) return unknown;
  const share = summary.shares[value] ?? 0;
  const whole = (image?.extent[0] ?? 1) > 1 ? `this ${image?.isTime ? "frame" : "slice"}` : "the image";
  return [percent(share), `${(100 * share).toFixed(2)}% of ${masked ? "the region in " : ""}${whole}`];
}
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
    }
  );
  const label = el(
    "label",
    { title: "Split this class into single objects, also where they touch" },
    input,
    "Count objects"
  );
  return setting(app, "objects", label);
}
function editor(app) {
  const name = el("input", { type: "text", maxlength: 200, autofocus: "", "aria-label": "Class name" });
  const color = el("input", { type: "color", "aria-label": "Class colour", title: "Colour" });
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
  function fill(entry) {
    filled = JSON.stringify(entry);
    if (entry) [value, name.value, color.value] = [entry.value, entry.name, entry.color];
  }
  function close() {
    card.closest(".jupyseg")?.focus({ preventScroll: true });
    card.hidePopover();
  }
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
      pressed: () => app.hidden.includes(app.value)
    }),
    button(app, { label: "Clear its marks", icon: "eraser", text: true, click: act("clear_class") }),
    button(app, {
      label: "Delete class",
      icon: "trash",
      text: true,
      click: act("delete_class"),
      enabled: () => app.classes.length > 1
    })
  );
  card.classList.add("jsg-menu");
  card.addEventListener("beforetoggle", (event) => event.newState === "open" && fill(app.selected));
  app.watch(
    () => app.selected,
    (entry) => JSON.stringify(entry) === filled || fill(entry)
  );
  return { card, element };
}
function classBar(app) {
  const { card, element: edit } = editor(app);
  const chips = el("div", { class: "jsg-chips", role: "group", "aria-label": "Classes" });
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
        title: `${name}: value ${value}${key && `, key ${key}`}. Double-click to edit`
      },
      swatch,
      el("span", { class: "jsg-name" }, name),
      el("span", { class: "jsg-share" })
    );
    element.addEventListener("click", () => app.chooseClass(value));
    element.addEventListener("dblclick", () => card.showPopover());
    return element;
  }
  app.watch(
    () => app.classes,
    (classes) => chips.replaceChildren(...classes.map(chip))
  );
  app.watch(
    () => app.classes.map((c) => ({
      ...c,
      on: c.value === app.value,
      off: app.hidden.includes(c.value),
      share: shareOf(app, c.value),
      counted: app.counted.includes(c.value)
    })),
    (shown) => shown.forEach(({ on, off, counted: counted2, share: [text, tip] }, place) => {
      const element = chips.children[place];
      element.setAttribute("aria-pressed", String(on));
      element.classList.toggle("jsg-off", off);
      element.classList.toggle("jsg-counted", counted2);
      element.lastElementChild?.replaceChildren(text);
      element.lastElementChild?.setAttribute("title", tip);
    })
  );
  app.watch(
    () => app.classes.findIndex(({ value }) => value === app.value),
    (place) => {
      const { offsetTop = 0, offsetHeight = 0 } = (
        /** @type {HTMLElement} */
        chips.children[place] ?? {}
      );
      chips.scrollTop = clamp(chips.scrollTop, offsetTop + offsetHeight - chips.clientHeight, offsetTop);
    }
  );
  const add = button(app, {
    label: "Add class",
    icon: "add",
    click: () => app.addClass(),
    enabled: () => !!app.nextClass
  });
  const scope = when(
    app,
    () => (app.image?.extent[0] ?? 1) > 1,
    live(app, "size", () => `% of this ${app.image?.isTime ? "frame" : "slice"}`)
  );
  return el("div", { class: "jsg-bar jsg-classes" }, chips, scope, box("group", add, edit));
}

// js/focus.js
function keepFocus(app, root) {
  let last = null;
  const usable = () => last?.checkVisibility({ visibilityProperty: true }) && !last.matches(":disabled");
  function rescue() {
    if (last && last !== root && !usable()) root.focus({ preventScroll: true });
  }
  root.addEventListener("focusin", (event) => {
    last = /** @type {HTMLElement} */
    event.target;
  });
  root.addEventListener("focusout", ({ target: target2, relatedTarget }) => {
    if (relatedTarget) last = null;
    queueMicrotask(() => {
      if (last === target2 && usable()) last = null;
      rescue();
    });
  });
  root.addEventListener("toggle", rescue, true);
  app.watch(rescue, () => {
  });
  root.addEventListener("mousedown", (event) => {
    const target2 = (
      /** @type {Element} */
      event.target
    );
    if (target2.closest("input, select, label, .jsg-text")) return;
    event.preventDefault();
    (target2.closest("[data-keys]") ?? root).focus({ preventScroll: true });
  });
}

// js/colors.js
var RAMPS = {
  probability: ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"],
  uncertainty: ["#000004", "#420a68", "#932667", "#dd513a", "#fca50a", "#fcffa4"]
};
var rgbOf = (color) => [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
var packed = ([red, green, blue, alpha = 255]) => alpha << 24 | blue << 16 | green << 8 | red;
function palette(classes) {
  const table = new Uint32Array(256);
  for (const { value, color } of classes) table[value] = packed(rgbOf(color));
  return table;
}
function lookUp(id, makeTable) {
  return {
    id,
    paint(tile, pixels) {
      const [table, values, out] = [makeTable(), tile.values, new Uint32Array(pixels.data.buffer)];
      if (tile.shares) out.set(blend(tile.shares, table));
      else for (let i = 0; i < values.length; i++) out[i] = table[values[i]];
    }
  };
}
function blend(shares, table) {
  const shown = shares.filter(({ value }) => table[value]);
  const out = new Uint32Array(shares[0].plane.length);
  for (let i = 0; i < out.length; i++) {
    let red = 0;
    let green = 0;
    let blue = 0;
    let all = 0;
    for (const { value, plane } of shown) {
      const share = plane[i];
      red += share * (table[value] & 255);
      green += share * (table[value] >> 8 & 255);
      blue += share * (table[value] >> 16 & 255);
      all += share;
    }
    if (all)
      out[i] = Math.min(all, 255) << 24 | blue / all + 0.5 << 16 | green / all + 0.5 << 8 | red / all + 0.5;
  }
  return out;
}
var classColouring = (classes) => lookUp(classes.map((c) => c.value + c.color).join(), () => palette(classes));
var outsideColouring = lookUp("outside", () => Uint32Array.of(0, packed([0, 0, 0, 166])));
function marksColouring(classes) {
  const { id, paint } = classColouring(classes);
  return {
    id,
    paint(tile, pixels) {
      paint(tile, pixels);
      const [values, { cols }] = [tile.values, tile];
      for (let i = 0; i < values.length; i++) {
        const value = values[i];
        if (!pixels.data[4 * i + 3]) continue;
        const col = i % cols;
        const inner = (col === 0 || values[i - 1] === value) && (col === cols - 1 || values[i + 1] === value) && (values[i - cols] ?? value) === value && (values[i + cols] ?? value) === value;
        if (inner) pixels.data[4 * i + 3] = 102;
        else for (let at = 4 * i; at < 4 * i + 3; at++) pixels.data[at] *= 0.45;
      }
    }
  };
}
function rampColouring(name) {
  const stops = RAMPS[name].map(rgbOf);
  return lookUp(
    name,
    () => new Uint32Array(256).map((_, value) => {
      if (!value) return 0;
      const along = (value - 1) / 254 * (stops.length - 1);
      const first = Math.min(Math.floor(along), stops.length - 2);
      const rgb = stops[first].map((low, i) => low + (stops[first + 1][i] - low) * (along - first));
      return packed([...rgb, Math.min(255, 170 + value / 2)]);
    })
  );
}
function planesOf(tile, dtype, channels2) {
  const size = tile.rows * tile.cols;
  const values = new ARRAYS[dtype](tile.data, 0, size * channels2);
  const valid = new Uint8Array(tile.data, values.byteLength);
  const planes = Array.from({ length: channels2 }, (_, i) => values.subarray(i * size, (i + 1) * size));
  return { planes, valid: valid.length ? valid : null };
}
function pictureColouring(dtype, channels2) {
  return {
    id: JSON.stringify(channels2),
    paint(tile, { data: out }) {
      const { planes, valid } = planesOf(tile, dtype, channels2.length);
      channels2.forEach(({ color, range: [black, white] }, channel) => {
        const [values, gain] = [planes[channel], 1 / (white - black || Number.MIN_VALUE)];
        rgbOf(color).forEach((most, component) => {
          if (!most) return;
          for (let i = 0; i < values.length; i++) {
            const level = (values[i] - black) * gain;
            if (level > 0) out[4 * i + component] += level < 1 ? level * most : most;
          }
        });
      });
      for (let i = 0; i < planes[0].length; i++) out[4 * i + 3] = !valid || valid[i] ? 255 : 0;
    }
  };
}
function coloured(tile, colouring) {
  tile.canvas ??= Object.assign(document.createElement("canvas"), { width: tile.cols, height: tile.rows });
  if (tile.colouring !== colouring.id) {
    const pixels = new ImageData(tile.cols, tile.rows);
    colouring.paint(tile, pixels);
    tile.canvas.getContext("2d")?.putImageData(pixels, 0, 0);
    tile.colouring = colouring.id;
  }
  return tile.canvas;
}

// js/footer.js
function classesAt(app, pixel) {
  const found = app.tiles.find(app.planes.labels.plane, pixel);
  if (!found) return "";
  const { tile, at } = found;
  const name = (value) => app.classes.find((entry) => entry.value === value)?.name ?? "";
  const present = (tile.shares ?? []).filter(({ plane }) => plane[at] % 255).sort((a, b) => b.plane[at] - a.plane[at]);
  if (!present.length) return name(tile.values[at]);
  return `≈ ${present.map(({ value, plane }) => `${name(value)} ${percent(plane[at] / 255)}`).join(", ")}`;
}
function mapAt(app, pixel) {
  const found = app.mode === "labels" ? null : app.tiles.find(app.planes.map.plane, pixel);
  const level = found?.tile.values[found.at];
  return found && level ? `${app.mode} ${found.tile.step > 1 ? "≈ " : ""}${((level - 1) / 254).toFixed(2)}` : "";
}
function readout(app) {
  const { hover, image, tiles, viewport, planes } = app;
  if (!image) return "";
  if (!hover || !viewport.holds(hover)) {
    return `${viewport.cols} × ${viewport.rows} px · ${Math.round(100 * viewport.scale)}%`;
  }
  const [slice, row2, col] = app.pane.voxelOf(hover);
  const parts = [`${app.pane.axis ? `slice ${slice}, ` : ""}row ${row2}, col ${col}`];
  const found = tiles.find(planes.picture.plane, hover);
  if (found) {
    const { planes: channels2, valid } = planesOf(found.tile, image.dtype, app.channels.length);
    const values = channels2.map(({ [found.at]: v }) => Number.isInteger(v) ? v : Number(v.toPrecision(5)));
    parts.push(valid?.[found.at] === 0 ? "no data" : `${found.tile.step > 1 ? "≈ " : ""}${values.join(", ")}`);
  }
  const outside = app.masked ? tiles.find(planes.outside.plane, hover) : null;
  if (outside?.tile.values[outside.at]) parts.push("outside the region");
  if (!app.summary?.provisional) parts.push(classesAt(app, hover), mapAt(app, hover));
  return parts.filter(Boolean).join(" · ");
}
var hasChanges = (app) => app.link.pending.some(({ type }) => type !== "show");
var isUnsaved = (app) => app.link.gone || app.state?.project.failed === true || app.link.stalled && hasChanges(app);
function saving(app) {
  const project = app.state?.project;
  if (!project) return "";
  if (!project.path) return "Autosave is off";
  if (app.link.gone) return "Not saving: the kernel is gone";
  if (isUnsaved(app)) return `Not saved to ${project.path}`;
  return `${hasChanges(app) ? "Saving" : project.saved ? "Saved" : "Saves"} to ${project.path}`;
}
function statusBar(app) {
  const path = live(app, "text", () => saving(app));
  app.watch(
    () => saving(app),
    (text) => {
      path.title = text;
      path.classList.toggle("jsg-failed", isUnsaved(app));
    }
  );
  const filling = live(app, "badge", () => app.link.busy || app.drawing ? "Filling in…" : "Zoom in for the rest");
  filling.title = "Faded or striped parts are not solved yet";
  const device = live(app, "badge", () => app.state?.device === "cuda" ? "GPU" : "CPU");
  device.title = "Where the segmentation is computed";
  return el(
    "div",
    { class: "jsg-bar jsg-status" },
    live(app, "readout", () => readout(app)),
    path,
    when(app, () => app.unsolved.length, filling),
    when(app, () => app.state?.device, device)
  );
}

// js/playing.js
var [QUICKEST, SLOWEST] = [1e3 / 30, 125];
var togglePlaying = (app) => app.set({ playing: !app.playing && app.frames > 1 });
function keepPlaying(app) {
  let [timer, shownAt] = [0, 0];
  function advance() {
    shownAt = performance.now();
    if (app.playing && !app.signal.aborted) app.showFrame((app.frame + 1) % app.frames);
  }
  app.watch(
    () => app.playing && !app.link.busy && [app.frame],
    (ready) => {
      clearTimeout(timer);
      const pause2 = clamp(1e3 * (app.interval ?? 1), QUICKEST, SLOWEST);
      if (ready) timer = setTimeout(advance, shownAt + pause2 - performance.now());
    }
  );
}
var playButton = (app) => button(app, {
  label: "Play",
  icon: "play",
  tip: "Play or stop (tap Space)",
  click: () => togglePlaying(app),
  pressed: () => app.playing
});

// js/navigation.js
var target = (app) => app.sheet ? app.imageAt(app.cursor) : app.index;
function isFlagged(app, type) {
  const flagged = type === "done" ? app.state?.done : app.state?.skipped;
  return Boolean(
    app.link.lastPending(type, ({ image }) => image === target(app))?.[type] ?? flagged?.includes(target(app))
  );
}
function toggleFlag(app, type) {
  if (app.state && app.state.count > 1) app.act({ type, image: target(app), [type]: !isFlagged(app, type) });
}
function toggleSheet(app) {
  if (app.state && app.state.count > 1 && !app.drawing) app.set({ sheet: !app.sheet, help: false, draft: null });
}
var PLANES = [
  { label: "XY", unit: "slice", tip: "The slices" },
  { label: "XZ", unit: "row", tip: "From the side, along the rows" },
  { label: "YZ", unit: "column", tip: "From the side, along the columns" }
];
function clock(seconds) {
  if (seconds < 60) return `${Number(seconds.toPrecision(3))} s`;
  const whole = Math.round(seconds);
  const [minutes, rest] = [Math.floor(whole / 60) % 60, whole % 60].map((n) => String(n).padStart(2, "0"));
  return `${Math.floor(whole / 3600)}:${minutes}:${rest}`;
}
function stepper(app, { unit, keys, count, get, set, marked }) {
  const input = slider(app, { label: "", range: [0, 1e9, 1], get, set });
  const ticks = box("ticks");
  const [back, on] = (
    /** @type {const} */
    ["previous", "next"].map(
      (icon2, i) => button(app, {
        label: "",
        icon: icon2,
        click: () => set(get() + 2 * i - 1),
        enabled: () => i ? get() < count() - 1 : get() > 0
      })
    )
  );
  function name(element, label, title = label) {
    element.setAttribute("aria-label", label);
    return Object.assign(element, { title });
  }
  app.watch(
    () => ({ places: marked(), end: count() - 1, word: unit() }),
    ({ places, end, word }) => {
      const title = capital(word);
      name(input, title);
      name(back, `Previous ${word}`, `Previous ${word} (${keys[0]})`);
      name(on, `Next ${word}`, `Next ${word} (${keys[1]})`);
      input.max = String(end);
      input.valueAsNumber = get();
      ticks.replaceChildren(
        ...places.map((at) => {
          const tick = name(el("button", { type: "button" }), `Marked ${word} ${at}`, `${title} ${at} has marks`);
          tick.style.left = `${100 * at / (end || 1)}%`;
          tick.addEventListener("click", () => set(at));
          return tick;
        })
      );
    }
  );
  const place = live(app, "place", () => {
    const interval = unit() === "frame" && app.interval;
    return `${unit()} ${get()} of 0–${count() - 1}${interval ? ` · ${clock(get() * interval)}` : ""}`;
  });
  return [back, box("track", input, ticks), on, place];
}
function sliceBar(app) {
  const [main] = app.panes;
  const planes = [...PLANES, { label: "All", tip: "All three, linked by a crosshair" }].map(
    ({ label, tip }, i) => button(app, {
      label,
      tip: `${tip} (Z)`,
      click: () => app.showPlanes(i < 3 ? i : null),
      pressed: () => (app.linked ? 3 : app.axis) === i
    })
  );
  const crosshair2 = button(app, {
    label: "Crosshair",
    icon: "crosshair",
    tip: "Move the crosshair (L), or Ctrl-click with any tool",
    click: () => app.set({ tool: app.tool === "crosshair" ? "brush" : "crosshair", draft: null }),
    pressed: () => app.tool === "crosshair"
  });
  const steps = stepper(app, {
    unit: () => PLANES[main.axis].unit,
    keys: ["↓", "↑"],
    count: () => app.extent[main.axis],
    get: () => main.slice,
    set: (at) => app.showSlice(at),
    marked: () => app.isVolume && !main.axis && app.state?.markedSlices || []
  });
  const choice2 = group(
    "Planes",
    box("switch", ...planes),
    when(app, () => app.linked, crosshair2)
  );
  return when(app, () => app.isVolume, box("bar jsg-steps", choice2, ...steps));
}
function timeBar(app) {
  const steps = stepper(app, {
    unit: () => "frame",
    keys: ["←", "→"],
    count: () => app.frames,
    get: () => app.frame,
    set: (at) => app.showFrame(at),
    marked: () => app.frames > 1 && (app.state?.time ? app.state.marked : app.state?.markedSlices) || []
  });
  return when(app, () => app.frames > 1, box("bar jsg-steps", playButton(app), ...steps));
}
function imageBar(app) {
  const [index, count] = [() => app.index, () => app.state?.count ?? 1];
  const list = el("select", { "aria-label": "Image", title: "✓ done, • has marks, ✕ skipped" });
  list.addEventListener("change", () => {
    app.act({ type: "show", image: list.selectedIndex });
  });
  app.watch(
    () => [app.names.length, app.state?.done, app.state?.marked, app.state?.skipped],
    () => {
      const [done2, marked, skipped] = [app.state?.done, app.state?.marked, app.state?.skipped].map((s) => new Set(s));
      const sign = (i) => skipped.has(i) ? "  ✕" : done2.has(i) ? "  ✓" : marked.has(i) ? "  •" : "";
      list.replaceChildren(...app.names.map((name, i) => el("option", {}, name + sign(i))));
      list.selectedIndex = index();
    }
  );
  app.watch(index, (i) => {
    list.selectedIndex = i;
  });
  const done = button(app, {
    label: "Done",
    icon: "check",
    text: true,
    tip: "Keep this image's labels as they are now (D)",
    click: () => toggleFlag(app, "done"),
    pressed: () => isFlagged(app, "done")
  });
  const skip = button(app, {
    label: "Skip",
    tip: "Leave this image out of training and export (K)",
    click: () => toggleFlag(app, "skip"),
    pressed: () => isFlagged(app, "skip")
  });
  const bar = box(
    "bar jsg-images",
    button(app, {
      label: "Contact sheet",
      icon: "sheet",
      tip: "Contact sheet (C): every image with its overlay",
      click: () => toggleSheet(app),
      pressed: () => app.sheet
    }),
    ...[
      button(app, {
        label: "Previous image",
        icon: "previous",
        tip: "Previous image (←)",
        click: () => app.stepImage(-1),
        enabled: () => app.place > 0
      }),
      list,
      button(app, {
        label: "Next image",
        icon: "next",
        tip: "Next image (→)",
        click: () => app.stepImage(1),
        enabled: () => app.place < count() - 1
      })
    ].map((control) => when(app, () => !app.sheet, control)),
    live(app, "place", () => {
      const place = app.sheet ? app.names[target(app)] : `${app.place + 1} of ${count()}${app.order ? " by doubt" : ""}`;
      return `${place} · ${app.state?.done.length} done`;
    }),
    box("flags", skip, done)
  );
  return when(app, () => count() > 1, bar);
}

// js/histogram.js
var GRIP_PX = 8;
var rounded = (value, digits = 5) => Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
function histogram(app, { bars, range, set, pick, height = (count) => count }) {
  const [svg, path] = svgPath("0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  const band = box("band");
  const element = box("histogram", svg, band);
  const ends = () => bars()?.ends ?? [0, 1];
  const along = (value) => clamp((value - ends()[0]) / (ends()[1] - ends()[0]), 0, 1);
  app.watch(bars, (shown) => {
    const heights = shown?.counts.map(height) ?? [];
    const [top, width] = [Math.max(...heights) || 1, 1 / heights.length];
    path.setAttribute("d", `M0 1${heights.map((h) => `V${1 - (h && Math.max(0.04, h / top))}h${width}`).join("")}V1z`);
  });
  app.watch(
    () => range()?.map(along),
    (shown) => {
      band.hidden = !shown;
      if (shown) band.style.cssText = `left:${100 * Math.min(...shown)}%;right:${100 - 100 * Math.max(...shown)}%`;
    }
  );
  element.addEventListener("pointerdown", (down) => {
    const { left, width } = element.getBoundingClientRect();
    const [low, high] = ends();
    const valueAt = ({ clientX }) => low + clamp((clientX - left) / width, 0, 1) * (high - low);
    const now = range();
    const gaps = now?.map((end) => Math.abs(left + along(end) * width - down.clientX)) ?? [];
    const gripped = now && (!pick || Math.min(...gaps) <= GRIP_PX);
    const fixed = gripped ? now[gaps[0] <= gaps[1] ? 1 : 0] : valueAt(down);
    let dragged = false;
    const move = (event) => {
      dragged ||= !pick || Math.abs(event.clientX - down.clientX) > 3;
      const value = valueAt(event);
      if (dragged && value !== fixed) set([Math.min(fixed, value), Math.max(fixed, value)]);
    };
    element.setPointerCapture(down.pointerId);
    element.onpointermove = move;
    element.onlostpointercapture = () => {
      element.onpointermove = null;
      if (!dragged) pick?.(valueAt(down));
    };
    move(down);
  });
  return element;
}
function numberField(app, label, get, set, clear) {
  const input = el("input", { type: "number", step: "any", "aria-label": label, title: label });
  const show = () => {
    const value = get();
    input.value = value === void 0 ? "" : String(rounded(value));
  };
  input.addEventListener(
    "change",
    () => Number.isFinite(input.valueAsNumber) ? set(input.valueAsNumber) : (clear ?? show)()
  );
  app.watch(get, show);
  return input;
}

// js/objects.js
var OBJECT_TOOLS = [
  { tool: "cut", key: "X", label: "Cut", tip: "Drag across an object to divide it" },
  { tool: "join", key: "T", label: "Join", tip: "Drag from one object into another" },
  { tool: "delete", key: "Q", label: "Delete", tip: "Click an object, or drag over several" },
  { tool: "add", key: "N", label: "Add", tip: "Click an object that was missed, or draw around it" }
];
var DWELL_MS = 200;
var CARD_ROWS = 12;
var areCounted = (app) => !!app.summary?.counts && !app.link.busy && !app.drawing;
async function describeObject(app, key) {
  const { value } = await app.errands.ask({ type: "object", image: app.index, key });
  return (
    /** @type {ObjectInfo | null} */
    value
  );
}
function objectsBar(app) {
  const tools = OBJECT_TOOLS.map(
    ({ tool, key, label, tip }) => button(app, {
      label: `${label} objects`,
      icon: tool,
      text: label,
      tip: `${tip} (${key})`,
      click: () => app.set({ tool: app.tool === tool ? "brush" : tool, draft: null, overlay: true, mode: "labels" }),
      pressed: () => app.tool === tool
    })
  );
  const styles = ["Outlines", "Colours"].map(
    (label, i) => button(app, {
      label,
      tip: i ? "Give each object a colour of its own, which it keeps from frame to frame" : "Outline each object",
      click: () => app.set({ coloured: !!i, overlay: true, mode: "labels" }),
      pressed: () => app.coloured === !!i
    })
  );
  const clear = button(app, {
    label: "Clear edits",
    tip: "Take back every cut, join, delete and add on this image",
    click: () => app.act({ type: "clear_pins", image: app.index })
  });
  const histogram2 = button(app, {
    label: "Histogram",
    icon: "histogram",
    tip: "Show the objects' measurements beside the image",
    click: () => app.set({ showsHistogram: !app.showsHistogram }),
    pressed: () => app.showsHistogram
  });
  const bar = box(
    "bar jsg-objects",
    group(
      "Object tools",
      ...tools,
      when(app, () => app.state?.layers.includes("pins"), clear)
    ),
    box("side", group("Objects' style", box("switch", ...styles)), histogram2)
  );
  return when(app, () => app.counting, bar);
}
function keepTracks(app) {
  const wanted = () => app.frames > 1 && areCounted(app) && (app.coloured || app.litObject) ? [app.state?.time ? 0 : app.index, app.state?.basis] : null;
  keepUp(app, wanted, async () => {
    const { value } = await app.errands.ask({ type: "tracks", image: app.index });
    const found = Object.entries(
      /** @type {Record<string, [number, number][]>} */
      value ?? {}
    );
    const byImage = new Map(found.map(([image, pairs]) => [Number(image), new Map(pairs)]));
    if (value) app.set({ tracks: { byImage, version: app.tracks.version + 1 } });
  });
}
function objectCard(app) {
  keepTracks(app);
  const card = el("div", { class: "jsg-object", role: "tooltip" });
  let known = { info: null };
  const wanted = () => areCounted(app) && app.litObject && app.tool !== "select" ? { key: app.litObject, revision: app.state?.revision } : null;
  keepUp(app, wanted, async ({ key, revision }) => {
    if (known.revision !== revision) await pause(DWELL_MS);
    if (wanted()?.revision !== revision) return false;
    known = { info: await describeObject(app, key), revision };
    app.set();
  });
  const shown = () => known.info?.key === wanted()?.key && known.revision === wanted()?.revision ? known.info : null;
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
          el("span", {}, String(rounded(value, 4)))
        ])
      );
    }
  );
  app.watch(
    () => {
      const info = shown();
      return info && app.viewport.pointOf(app.pane.pixelOf([info.slice, ...info.pixel]))[0] < app.viewport.width / 2;
    },
    (right) => card.classList.toggle("jsg-right", !!right)
  );
  return card;
}

// js/select.js
var CLICK_PX = 6;
var [REST_MS, DWELL_MS2] = [150, 30];
var PREVIEW_PX = 12;
function covers({ top, left, rows, cols, step, edges }, pixel) {
  const [row2, col] = [Math.floor((pixel[0] - top) / step), Math.floor((pixel[1] - left) / step)];
  if (row2 < 0 || col < 0 || row2 >= rows || col >= cols) return false;
  return edges.findLastIndex((edge) => edge <= row2 * cols + col) % 2 === 0;
}
function asTile({ edges, ...place }, value) {
  const values = new Uint32Array(place.rows * place.cols);
  for (let i = 0; i < edges.length; i += 2) values.fill(256 + value, edges[i], edges[i + 1]);
  return (
    /** @type {Tile} */
    { ...place, plane: "", version: 0, data: values.buffer, values }
  );
}
function openProposal({ link, proposal }) {
  const last = link.pending.findLast(({ type }) => !["undo", "redo", "configure", "save"].includes(type));
  return last ? last.type === "select" ? last : null : proposal;
}
function keepProposal(app) {
  if (openProposal(app)) app.act({ type: "keep" });
}
var dropProposal = (app) => app.act({ type: "drop", image: app.index });
function takesAway(app, pixel) {
  const { proposal, pane } = app;
  return !!(openProposal(app) && proposal?.outline && pane.has(proposal) && covers(proposal.outline, pixel));
}
function select2(app, start, away, fresh) {
  const { pane, viewport } = app;
  const where = { gesture: uniqueId(), ...pane.where };
  let end = start;
  const dragged = () => !away && viewport.apart(start, end) > CLICK_PX;
  function prompts() {
    if (!dragged()) {
      const outside = away || !fresh && takesAway(app, start);
      const others = !fresh && openProposal(app) && app.proposal?.[outside ? "points" : "outside"] || [];
      const pixel = others.find((other) => viewport.apart(other, start) <= CLICK_PX) ?? start;
      return viewport.holds(pixel) ? { [outside ? "outside" : "points"]: [pixel], fresh: fresh && !away } : null;
    }
    const [[top, bottom], [left, right]] = [viewport.rows, viewport.cols].map(
      (length, axis) => [Math.min(start[axis], end[axis]), Math.max(start[axis], end[axis]) + 1].map((at) => clamp(at, 0, length))
    );
    return top < bottom && left < right ? { box: [top, left, bottom, right] } : null;
  }
  return {
    move(pixels) {
      end = pixels[pixels.length - 1];
      const draft = {
        type: "edit",
        ...where,
        paint: null,
        points: [start, [start[0], end[1]], end, [end[0], start[1]], start]
      };
      app.draft = dragged() ? draft : null;
    },
    end() {
      const said = dragged() && !app.draft ? null : prompts();
      const value = app.objectValue;
      app.set({ draft: null, preview: null });
      if (!said) return;
      app.set({
        value,
        showsHistogram: app.showsHistogram && app.counting,
        hidden: app.hidden.filter((own) => own !== value)
      });
      app.act({ type: "select", ...where, view: pane.view, value, ...said });
      if (app.shown.length > 1 && said.points) app.moveTo(pane.voxelOf(start));
    },
    cancel: () => app.set({ draft: null })
  };
}
function keepWhenLeft(app, root) {
  const isCurrent = (open) => ["select", "pan"].includes(app.tool) && open.value === app.value && app.shown.some((pane) => pane.has(
    /** @type {object} */
    open
  ));
  app.watch(
    () => [app.tool, app.value, app.position, app.axis, app.linked, app.sheet],
    () => {
      const open = openProposal(app);
      if (open && (app.sheet || !isCurrent(open))) queueMicrotask(() => keepProposal(app));
    }
  );
  root.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget instanceof Node && !root.contains(relatedTarget)) keepProposal(app);
  });
}
function lookAhead(app) {
  const ready = () => app.image && app.viewport.width && app.state;
  const subject = () => {
    if (!ready() || !(app.tool === "select" || app.state?.sam && !app.state.solvable)) return null;
    const following = app.place + 1 < (app.state?.count ?? 1) ? app.imageAt(app.place + 1) : null;
    return { errand: { type: "prepare", ...app.pane.where, view: app.pane.view, following }, sam: app.state?.sam };
  };
  keepUp(app, subject, async (wanted) => {
    await pause(REST_MS);
    return JSON.stringify(wanted) === JSON.stringify(subject()) && app.errands.ask(wanted.errand);
  });
  function pointed() {
    const { hover, pane } = app;
    const idle = app.tool === "select" && app.state?.sam && !app.draft && !app.panning && !openProposal(app);
    return idle && hover && pane.viewport.holds(hover) ? { ...pane.where, view: pane.view, pixel: hover } : null;
  }
  keepUp(app, pointed, async () => {
    await pause(DWELL_MS2);
    const asked = pointed();
    if (!asked) return false;
    const { value } = await app.errands.ask({ type: "preview", ...asked }, DWELL_MS2);
    app.set({ preview: value ? { ...asked, outline: (
      /** @type {Outline} */
      value
    ) } : null });
    if (value) return;
    await pause(10 * REST_MS);
    return false;
  });
  app.watch(
    () => {
      const [now, { preview }] = [pointed(), app];
      if (!preview) return false;
      return !(now && (covers(preview.outline, now.pixel) || app.viewport.apart(now.pixel, preview.pixel) < PREVIEW_PX));
    },
    (stale) => stale && app.set({ preview: null })
  );
}
function selectBar(app, root) {
  keepWhenLeft(app, root);
  lookAhead(app);
  const isOpen = () => !!openProposal(app);
  const words = live(
    app,
    "words",
    () => isOpen() ? "Click outside it to add, inside it to take away. Shift-click, or drag a box, for the next" : `Click an object of “${app.classes.find(({ value }) => value === app.objectValue)?.name}”, or drag a box around it`
  );
  const flags = box(
    "flags",
    button(app, { label: "Drop", tip: "Drop this object (Escape)", click: () => dropProposal(app), enabled: isOpen }),
    button(app, {
      label: "Keep",
      icon: "check",
      text: true,
      tip: "Keep this object (Enter)",
      click: () => keepProposal(app),
      enabled: isOpen
    })
  );
  return when(app, () => app.tool === "select", box("bar jsg-select", words, flags));
}

// js/channels.js
function row(app, index, name, bars) {
  const style = () => app.channelStyles[index];
  const range = () => app.rangeOf(index);
  const set = (change) => app.setChannelStyles(app.channelStyles.with(index, { ...style(), ...change }));
  const on = el("input", { type: "checkbox", "aria-label": name });
  const color = el("input", { type: "color", "aria-label": `Colour of ${name}`, title: "Colour" });
  on.addEventListener("change", () => set({ on: on.checked }));
  color.addEventListener("input", () => set({ color: color.value }));
  const [black, white] = ["Black", "White"].map(
    (label2, end) => numberField(
      app,
      `${label2} point of ${name}`,
      () => app.image?.dtype.includes("int") ? Math.round(range()[end]) : range()[end],
      (value) => set({ range: (
        /** @type {Range} */
        range().with(end, value)
      ) })
    )
  );
  const plot = histogram(app, { bars, range, set: (ends) => set({ range: ends }), height: Math.log1p });
  const label = el("label", {}, on, el("span", {}, name));
  const element = box("channel", box("field", color, label), box("field", black, plot, white));
  app.watch(style, (shown) => {
    if (!shown) return;
    [on.checked, color.value] = [shown.on, shown.color];
    element.style.setProperty("--color", shown.color);
    element.classList.toggle("jsg-off", !shown.on);
  });
  return element;
}
function channels(app, open) {
  let histograms = [];
  const rows = el("div", { class: "jsg-channels", role: "group", "aria-label": "Channels" });
  let drop = () => {
  };
  app.watch(
    () => open() ? app.image?.channels : null,
    (names) => {
      drop();
      drop = app.scope(() => rows.replaceChildren(...(names ?? []).map((n, i) => row(app, i, n, () => histograms[i]))));
    }
  );
  keepUp(
    app,
    () => open() && app.image ? { type: "histograms", image: app.image.index } : null,
    async (errand) => {
      histograms = /** @type {Histogram[] | null} */
      (await app.errands.ask(errand)).value ?? [];
      app.set();
    }
  );
  const reset = button(app, {
    label: "Reset contrast",
    tip: "Let each image choose its black and white points again",
    click: () => app.setChannelStyles(app.channelStyles.map((style) => ({ ...style, range: null })))
  });
  return [rows, box("actions", reset)];
}

// js/display.js
function display(app) {
  const styles = ["Filled", "Outlined"].map(
    (label, i) => button(app, {
      label,
      click: () => app.set({ outlined: !!i, mode: "labels" }),
      pressed: () => app.outlined === !!i
    })
  );
  const opacity = slider(app, {
    label: "Opacity",
    range: [0, 1, 0.05],
    get: () => app.opacity,
    set: (value) => app.set({ opacity: value })
  });
  const { card, element } = popover(app, {
    label: "Display",
    icon: "display",
    tip: "Overlay style, channels and contrast"
  });
  card.append(
    field("Overlay", box("switch", ...styles)),
    field("Opacity", opacity),
    el("hr"),
    ...channels(app, () => card.matches(":popover-open")),
    el("hr"),
    live(app, "note", () => app.image?.reading ?? "")
  );
  return element;
}

// js/training.js
var TIP = "Learn from the marked and the done images, for better labels on the others. It takes up to 30 seconds";
var isTraining = (app) => typeof app.state?.training === "number";
function trainButton(app, before) {
  const obstacle = () => {
    if (isTraining(app)) return "It is being trained";
    return app.state?.solvable ? "" : "Paint a stroke on each class first";
  };
  const element = button(app, {
    label: "Train network",
    icon: "network",
    text: true,
    click() {
      before?.();
      app.act({ type: "train_network" });
    },
    enabled: () => !obstacle()
  });
  app.watch(obstacle, (text) => element.setAttribute("title", text || TIP));
  return element;
}
function trainingProgress(app) {
  const bar = el("progress", { "aria-label": "Training" });
  const share = () => app.state?.training ?? 0;
  app.watch(share, (value) => value ? bar.setAttribute("value", String(value)) : bar.removeAttribute("value"));
  const cancel = button(app, { label: "Stop", click: () => app.act({ type: "cancel_training" }) });
  const words = live(app, "size", () => `${Math.round(100 * share())}%`);
  return when(
    app,
    () => isTraining(app),
    box("bar jsg-training", el("span", {}, "Training the network"), bar, words, box("flags", cancel))
  );
}

// js/files.js
var CHUNK_BYTES = 2 << 20;
var LARGEST_UPLOAD = 256 << 20;
var IMPORTS = {
  marks: "Outlines (GeoJSON, a shapefile with its other files, GeoPackage, ImageJ, COCO, labelme) or class masks",
  objects: "The same outlines, or instance masks, as counted objects. Those with no class get the chosen one"
};
function exportsOf({ image, counting, isVolume, frames }) {
  const stack = (image?.extent[0] ?? 1) > 1;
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
    ["Table of areas", "areas", true]
  ];
  return all.flatMap(([label, name, suits]) => suits ? [[label, name]] : []);
}
async function download(app, what, done = false) {
  keepProposal(app);
  app.tell("Preparing the download…");
  const [name, data] = await app.link.ask({ type: "download", what, done });
  app.set({ notices: app.notices.filter(({ kind }) => kind === "error") });
  if (!name) return;
  const href = URL.createObjectURL(new Blob([data]));
  const link = document.body.appendChild(el("a", { href, download: String(name), hidden: "" }));
  link.click();
  link.remove();
  setTimeout(() => URL.revokeObjectURL(href), 6e4);
}
function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
async function upload(app, chosen2, isModel) {
  if (chosen2.reduce((sum, { size }) => sum + size, 0) > LARGEST_UPLOAD)
    throw new Error(`${chosen2[0].name} is too large to upload.`);
  const id = uniqueId();
  for (const file of chosen2) {
    for (let at = 0; at === 0 || at < file.size; at += CHUNK_BYTES) {
      const data = await base64(file.slice(at, at + CHUNK_BYTES));
      app.link.act({ type: "upload", id, name: file.name, data, last: isModel && at + CHUNK_BYTES >= file.size });
    }
  }
}
function filePicker(app, label, take) {
  const picker = el("input", { type: "file", hidden: "", "aria-label": label });
  picker.addEventListener("change", async () => {
    const chosen2 = [...picker.files ?? []];
    if (chosen2.length) await take(chosen2).catch((error) => app.tell(error.message, "error"));
    picker.value = "";
  });
  return picker;
}
function files(app) {
  const model = filePicker(app, "Model file", (chosen2) => upload(app, chosen2, true));
  const imports = Object.entries(IMPORTS).map(([kind, tip]) => {
    const picker = filePicker(app, `Files of ${kind}`, async (chosen2) => {
      const action = { type: "import", image: app.index, value: app.objectValue, objects: kind === "objects" };
      await upload(app, chosen2, false);
      app.act(action);
    });
    return { kind, tip, picker: Object.assign(picker, { multiple: true }) };
  });
  const item = (label, icon2, act, tip = label) => button(app, {
    label,
    icon: icon2,
    tip,
    text: true,
    click() {
      menu.card.hidePopover();
      act();
    }
  });
  let format = "coco";
  const suiting = () => exportsOf(app).find(([, name]) => name === format)?.[1] ?? "coco";
  const formats = select(app, {
    label: "Export format",
    options: () => exportsOf(app),
    get: suiting,
    set(name) {
      format = name;
    }
  });
  const doneOnly = el("input", { type: "checkbox", "aria-label": "Done images only" });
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
        "Download all images in this format"
      ),
      formats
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
    item("Start over", "restart", () => app.set({ confirming: true }))
  );
  menu.card.classList.add("jsg-menu");
  menu.element.append(model, ...imports.map(({ picker }) => picker));
  return menu.element;
}

// js/tools.js
var CLOSING_PX = 7;
var DOUBLE_CLICK_MS = 500;
var lastClicks = /* @__PURE__ */ new WeakMap();
var distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
function newStroke(app, type, points, erase = false) {
  if (!erase) app.set({ hidden: app.hidden.filter((value) => value !== app.value) });
  const where = { ...app.pane.where, spared: erase ? app.hidden : [] };
  return { type, gesture: uniqueId(), ...where, paint: erase ? null : app.selected, points };
}
function brush(app, start, erase) {
  const { link, radius } = app;
  let part = {
    ...newStroke(app, app.tool === "airbrush" && !erase ? "airbrush" : "brush", [start], erase),
    radius,
    sizes: app.pane.sizes
  };
  let [last, pointer] = [start, start];
  function extend(pixel) {
    const waiting = link.unsent === part;
    if (waiting) part.points.push(pixel);
    else part = { ...part, points: [last, pixel] };
    last = pixel;
    if (!waiting) link.act(part);
  }
  app.drawing = true;
  link.act(part);
  return {
    move(pixels) {
      for (pointer of pixels) if (distance(pointer, last) * Math.max(...part.sizes) > radius / 4) extend(pointer);
    },
    end() {
      app.drawing = false;
      extend(pointer);
      link.push();
      app.set();
    },
    cancel() {
      app.drawing = false;
      app.act({ type: "cancel", gesture: part.gesture });
    }
  };
}
function newShape(app, erase) {
  if (app.tool !== "region") return newStroke(app, "polygon", [], erase);
  const outline = app.shape === "ellipse" ? "ellipse" : "polygon";
  return { ...newStroke(app, "region", [], true), outline, how: erase ? "remove" : app.regionEffect };
}
function rectangle(app, start, erase) {
  const draft = newShape(app, erase);
  function move(pixels, even) {
    const [sides, { sizes }] = [pixels[pixels.length - 1].map((at, axis) => at - start[axis]), app.pane];
    const longest = Math.max(...sides.map((side, axis) => Math.abs(side) * sizes[axis]));
    const [row2, col] = sides.map(
      (side, axis) => start[axis] + (even ? (Math.sign(side) || 1) * Math.round(longest / sizes[axis]) : side)
    );
    draft.points = [start, [start[0], col], [row2, col], [row2, start[1]], start];
  }
  const cancel = () => app.set({ draft: null });
  const stray = () => draft.type === "region" && app.viewport.apart(start, draft.points[2]) <= CLOSING_PX;
  move([start]);
  app.set({ draft });
  return { move, end: () => stray() ? cancel() : commitDraft(app), cancel };
}
function polygon(app, start, erase) {
  const near = (a, b) => app.viewport.apart(a, b) <= CLOSING_PX;
  const corners = app.draft?.points.slice(0, -1) ?? [];
  if (corners.length >= 3 && (near(start, corners[0]) || near(start, corners[corners.length - 1]))) {
    closePolygon(app);
    return null;
  }
  const draft = app.draft ?? newShape(app, erase);
  draft.points = [...corners, start, start];
  app.set({ draft });
  return {
    move(pixels) {
      for (const pixel of pixels) {
        if (!near(pixel, draft.points[draft.points.length - 2])) draft.points.splice(-1, 1, pixel, pixel);
      }
    },
    end() {
      const { points } = draft;
      if (draft.type === "region" && !corners.length && points.length > 4 && near(start, app.hover ?? points[1]))
        closePolygon(app);
    },
    cancel: () => dropCorner(app)
  };
}
function commitDraft(app) {
  const { draft } = app;
  app.set({ draft: null });
  if (draft) app.act(draft);
}
function closePolygon(app) {
  if (app.shape !== "polygon" || !app.draft || app.draft.points.length < 4) return;
  app.draft.points.pop();
  commitDraft(app);
}
function dropCorner(app) {
  app.draft?.points.splice(-2, 1);
  app.set({ draft: app.draft && app.draft.points.length > 1 ? app.draft : null });
}
function isRepeat(app, pixel) {
  const [last, time] = [lastClicks.get(app), performance.now()];
  lastClicks.set(app, { pixel, time });
  return !!last && time - last.time < DOUBLE_CLICK_MS && app.viewport.apart(pixel, last.pixel) <= CLOSING_PX;
}
function accept(app, pixel) {
  if (isRepeat(app, pixel)) return null;
  app.set({ overlay: true });
  const action = { type: "accept", ...app.pane.where, pixel, view: app.pane.view, hidden: app.hidden };
  return { move() {
  }, end: () => app.viewport.holds(pixel) && app.act(action), cancel() {
  } };
}
function editObjects(app, start) {
  if (isRepeat(app, start) && ["delete", "add"].includes(app.tool)) return null;
  const how = (
    /** @type {Stroke["how"]} */
    app.tool
  );
  const where = { gesture: uniqueId(), ...app.pane.where };
  const draft = { type: "edit", ...where, paint: null, points: [start], how };
  app.set({ draft, overlay: true, mode: "labels" });
  return {
    move(pixels) {
      for (const pixel of pixels) if (distance(pixel, draft.points[draft.points.length - 1])) draft.points.push(pixel);
    },
    end() {
      if (app.draft !== draft) return;
      const clicked = how === "add" && draft.points.every((pixel) => app.viewport.apart(pixel, start) < 4);
      app.set({ draft: null });
      app.act({
        type: "edit",
        ...where,
        how,
        value: app.value,
        hidden: app.hidden,
        points: clicked ? [start] : draft.points
      });
    },
    cancel: () => app.set({ draft: null })
  };
}
function moveCrosshair(app, start) {
  const { pane } = app;
  const move = (pixels) => app.moveTo(pane.voxelOf(pixels[pixels.length - 1]));
  move([start]);
  return { move, end() {
  }, cancel() {
  } };
}
function undo(app) {
  if (app.draft) dropCorner(app);
  else app.act({ type: "undo" });
}
function begin(app, pixel, erase, press) {
  if (app.tool === "select")
    return isRepeat(app, pixel) && openProposal(app) && !erase ? null : select2(app, pixel, erase || press.altKey, press.shiftKey);
  if (app.shape === "polygon") return polygon(app, pixel, erase);
  if (app.shape === "rectangle" || app.shape === "ellipse") return rectangle(app, pixel, erase);
  if (app.editing && !erase) return editObjects(app, pixel);
  if (app.tool === "accept" && !erase) return accept(app, pixel);
  return brush(app, pixel, erase || app.tool === "eraser");
}

// js/toolbar.js
var TOOLS = [
  { tool: "brush", key: "B", label: "Brush" },
  { tool: "airbrush", key: "A", label: "Airbrush", tip: "marks a scatter of pixels" },
  { tool: "eraser", key: "E", label: "Eraser" },
  { tool: "polygon", key: "G", label: "Polygon", tip: "click the corners, then the first one again" },
  { tool: "rectangle", key: "R", label: "Rectangle" },
  { tool: "accept", key: "W", label: "Accept region", tip: "click a predicted region to turn it into marks" },
  { tool: "select", key: "V", label: "Select", tip: "click an object, or drag a box around it" },
  { tool: "region", key: "M", label: "Mask", tip: "draw the region to segment and measure" },
  { tool: "pan", key: "H", label: "Pan", tip: "or hold Space" }
];
var resized = (radius, by) => clamp(radius + by * Math.max(1, Math.round(radius / 5)), 0, LARGEST_RADIUS);
var RADII = [0];
while (RADII[RADII.length - 1] < LARGEST_RADIUS) RADII.push(resized(RADII[RADII.length - 1], 1));
function toggleFullscreen(root) {
  if (root.matches(":fullscreen")) document.exitFullscreen();
  else if (document.fullscreenEnabled) root.requestFullscreen();
}
function historyButton(app, type, label, keys) {
  const element = button(app, {
    label,
    icon: type,
    click: () => type === "undo" ? undo(app) : app.act({ type }),
    enabled: () => !!app.state?.[type] || type === "undo" && (!!app.draft || app.link.pending.some(({ gesture }) => gesture))
  });
  app.watch(
    () => [label, app.state?.[type], `(${keys})`].filter(Boolean).join(" "),
    (tip) => element.setAttribute("title", tip)
  );
  return element;
}
function toolbar(app, root) {
  const tools = TOOLS.map(
    ({ tool, key, label, tip }) => button(app, {
      label,
      icon: tool,
      tip: `${label} (${key})${tip ? `: ${tip}` : ""}`,
      click: () => app.set({ tool, draft: null }),
      pressed: () => app.tool === tool
    })
  );
  const width = () => `${2 * app.radius + 1} px`;
  const input = slider(app, {
    label: "Brush size",
    range: [0, RADII.length - 1, 1],
    get: () => RADII.findLastIndex((radius) => radius <= app.radius),
    set: (stop) => app.set({ radius: RADII[stop] })
  });
  app.watch(width, (text) => input.setAttribute("aria-valuetext", text));
  const size = group("Size", input, live(app, "size", width));
  app.watch(
    () => app.brushing ? "" : "hidden",
    (visibility) => size.style.setProperty("visibility", visibility)
  );
  const views = [
    button(app, {
      label: "Overlay",
      icon: "eye",
      tip: "Show the overlay (S)",
      click: () => app.set({ overlay: !app.overlay }),
      pressed: () => app.overlay
    }),
    button(app, {
      label: "Probability",
      icon: "probability",
      tip: "Probability of the selected class (P)",
      click: () => app.toggleMode("probability"),
      pressed: () => app.mode === "probability"
    }),
    button(app, {
      label: "Uncertainty",
      icon: "uncertainty",
      tip: "Uncertainty (U)",
      click: () => app.toggleMode("uncertainty"),
      pressed: () => app.mode === "uncertainty"
    }),
    button(app, {
      label: "Jump to doubt",
      icon: "doubt",
      tip: "Jump to the most doubtful region (J)",
      click: () => app.jumpToDoubt()
    }),
    display(app)
  ];
  const frame = [
    button(app, { label: "Fit", icon: "fit", tip: "Fit the image (F)", click: () => app.fit() }),
    when(
      app,
      () => document.fullscreenEnabled,
      button(app, {
        label: "Full screen",
        icon: "fullscreen",
        tip: "Full screen (Shift+F)",
        click: () => toggleFullscreen(root)
      })
    ),
    files(app),
    button(app, {
      label: "Help",
      icon: "help",
      tip: "Keys (?)",
      click: () => app.set({ help: !app.help }),
      pressed: () => app.help
    })
  ];
  return el(
    "div",
    { class: "jsg-bar jsg-toolbar" },
    box(
      "side",
      group("Tools", ...tools),
      group(
        "History",
        historyButton(app, "undo", "Undo", "Ctrl+Z"),
        historyButton(app, "redo", "Redo", "Ctrl+Shift+Z")
      ),
      size
    ),
    box("side", group("Views", ...views), group("Window", ...frame))
  );
}

// js/keys.js
var HELP = [
  [
    "Draw",
    [
      ["1 … 9 0", "Choose a class"],
      ["B A E", "Brush, airbrush, eraser"],
      ["G R", "Polygon, rectangle"],
      ["W", "Accept a predicted region"],
      ["V", "Select an object"],
      ["M", "Draw the region to segment"],
      ["X T Q N", "Cut, join, delete, add objects"],
      ["[ ]", "Smaller, larger brush"],
      ["Right-drag", "Erase with any tool"],
      ["Enter", "Close a polygon, keep an object"],
      ["Ctrl+Z Ctrl+Y", "Undo, redo"]
    ]
  ],
  [
    "See",
    [
      ["S", "Show or hide the overlay"],
      ["O", "Outlines"],
      ["P", "Probability of the class"],
      ["U", "Uncertainty"],
      ["J", "Most doubtful region"],
      ["Ctrl+S", "Save the notebook"],
      ["Esc", "Back to the notebook"]
    ]
  ],
  [
    "Move",
    [
      ["Space", "Hold to pan; tap to play"],
      ["Wheel + −", "Zoom"],
      ["F Shift+F", "Fit, full screen"],
      ["↑ ↓", "Slices"],
      ["Z", "Next plane of a volume"],
      ["L Ctrl-click", "Move the crosshair"],
      ["← →", "Images, or time"],
      ["C", "Contact sheet"],
      ["D K", "Mark as done, skip"]
    ]
  ]
];
function bindings(app, root) {
  const resize = (by) => () => app.set({ radius: resized(app.radius, by) });
  const step = (by) => () => app.showSlice(app.pane.slice + by, app.pane.axis);
  const turn = (by) => () => {
    if (app.state?.time) app.showFrame(app.frame + by);
    else if ((app.state?.count ?? 1) > 1) app.stepImage(by);
    else step(by)();
  };
  const digits = [..."1234567890"].map((key, i) => [key, () => app.chooseClass(app.classes[i]?.value ?? app.value)]);
  const tools = TOOLS.map(({ key, tool }) => [key.toLowerCase(), () => app.set({ tool, draft: null })]);
  const edits = OBJECT_TOOLS.map(({ key, tool }) => [
    key.toLowerCase(),
    () => app.counting && app.set({ tool, draft: null })
  ]);
  const redo = () => app.link.act({ type: "redo" });
  return {
    ...Object.fromEntries([...digits, ...tools, ...edits]),
    "[": resize(-1),
    "]": resize(1),
    " ": () => app.set({ panning: true, tapped: !app.panning && !app.drawing }),
    "ctrl+z": () => undo(app),
    "ctrl+shift+z": redo,
    "ctrl+y": redo,
    enter: () => app.draft ? closePolygon(app) : keepProposal(app),
    backspace: () => dropCorner(app),
    s: () => app.set({ overlay: !app.overlay }),
    o: () => app.set({ outlined: !app.outlined, mode: "labels", overlay: true }),
    p: () => app.toggleMode("probability"),
    u: () => app.toggleMode("uncertainty"),
    j: () => app.jumpToDoubt(),
    f: () => app.fit(),
    "shift+f": () => toggleFullscreen(root),
    "+": () => app.zoom(Math.SQRT2),
    "=": () => app.zoom(Math.SQRT2),
    "-": () => app.zoom(Math.SQRT1_2),
    arrowup: step(1),
    arrowdown: step(-1),
    z: () => app.isVolume && app.showPlanes(app.linked ? 0 : [1, 2, null][app.axis]),
    l: () => app.shown.length > 1 && app.set({ tool: "crosshair", draft: null }),
    arrowleft: turn(-1),
    arrowright: turn(1),
    c: () => toggleSheet(app),
    d: () => toggleFlag(app, "done"),
    k: () => toggleFlag(app, "skip"),
    "?": () => app.set({ help: !app.help })
  };
}
function chord(event) {
  const key = /^Digit/.test(event.code) && /[^[\]+=?-]/.test(event.key) ? event.code.slice(5) : event.key.toLowerCase();
  const control = event.metaKey || event.ctrlKey && !event.altKey;
  return `${control ? "ctrl+" : ""}${event.shiftKey && /^[a-z]$/.test(key) ? "shift+" : ""}${key}`;
}
function backOut(app, root) {
  const card = (
    /** @type {HTMLElement | null} */
    root.querySelector(":popover-open")
  );
  if (card) {
    card.hidePopover();
    if (!root.matches(":focus-within")) root.focus({ preventScroll: true });
  } else if (app.confirming) {
    root.focus({ preventScroll: true });
    app.set({ confirming: false });
  } else if (app.help) app.set({ help: false });
  else if (app.sheet || app.draft) app.set({ sheet: false, draft: null });
  else if (openProposal(app)) dropProposal(app);
  else {
    root.focus({ preventScroll: true });
    root.blur();
    root.closest(".jp-Cell")?.focus({ preventScroll: true });
  }
}
function listenToKeys(app, root, saveNotebook) {
  const keys = bindings(app, root);
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const [key, target2] = [
      chord(event),
      /** @type {Element} */
      event.target
    ];
    const ownKey = target2.matches("select, [type=text], [type=number]") || target2.matches("button, [type=color], [type=checkbox]") && [" ", "enter"].includes(key) || target2.closest("[type=range], [data-keys]") && (key.startsWith("arrow") || key === " " && !target2.matches("input"));
    if (key === "escape") backOut(app, root);
    else if (key === "ctrl+s") saveNotebook(event);
    else if (key in keys && !ownKey) keys[key]();
    else return;
    event.preventDefault();
  });
  root.addEventListener("keyup", (event) => {
    if (event.key !== " ") return;
    if (app.panning && app.tapped) togglePlaying(app);
    app.set({ panning: false });
  });
  root.addEventListener("focusout", () => app.set({ panning: false }));
}
function help(app) {
  const sections = HELP.map(
    ([title, rows]) => el(
      "section",
      {},
      el("strong", {}, title),
      ...rows.map(
        ([keys, meaning]) => box("key", el("span", {}, meaning), ...keys.split(" ").map((key) => key === "…" ? key : el("kbd", {}, key)))
      )
    )
  );
  const close = button(app, { label: "Close help", icon: "close", click: () => app.set({ help: false }) });
  const attributes = { class: "jsg-help", role: "dialog", "aria-label": "Keys", tabindex: 0, "data-keys": "" };
  const element = when(app, () => app.help, el("div", attributes, ...sections, close));
  app.watch(
    () => app.help,
    (open) => open && element.focus({ preventScroll: true })
  );
  return element;
}

// js/measurements.js
var REST_MS2 = 300;
function limits(app) {
  const heard = () => app.state?.limits;
  const [least, most] = (
    /** @type {const} */
    ["min_size", "max_size"].map(
      (name, i) => numberField(
        app,
        i ? "Largest size" : "Smallest size",
        () => chosen(app, name, heard()?.[name]) || void 0,
        (value) => configure(app, name, value),
        () => configure(app, name, "")
      )
    )
  );
  [least.placeholder, most.placeholder] = ["least", "most"];
  const label = "Leave out those on the edge";
  const border = el("input", { type: "checkbox", "aria-label": label });
  border.addEventListener("change", () => configure(app, "exclude_border", border.checked));
  app.watch(
    () => chosen(app, "exclude_border", heard()?.exclude_border ?? false),
    (on) => {
      border.checked = on;
    }
  );
  return setting(app, "objects", box("column", field("Size", least, most), el("label", {}, border, label)));
}
function measurementsPanel(app) {
  let found = null;
  let range = null;
  let within = [];
  let [measure, problem] = ["", ""];
  const shown = () => app.counting && app.showsHistogram;
  function setRange(ends2) {
    const { keys = [], values = [] } = found ?? {};
    range = ends2;
    within = [...values.keys()].filter((i) => !ends2 || values[i] >= ends2[0] && values[i] <= ends2[1]);
    within.sort((a, b) => values[a] - values[b]);
    app.highlight(ends2 && within.map((i) => keys[i]));
  }
  async function choose(place) {
    const info = found && place !== void 0 && await describeObject(app, found.keys[place]);
    if (info) app.visit(info, { object: info.key });
  }
  function step(by) {
    const at = within.findIndex((place) => found?.keys[place] === app.spot?.object);
    choose(within.at(at < 0 ? Math.min(by, 0) : (at + by) % within.length));
  }
  const wanted = () => shown() && areCounted(app) ? [app.index, measure, app.state?.revision] : null;
  let asked = "";
  keepUp(app, wanted, async (subject) => {
    if (found?.measure === measure) await pause(REST_MS2);
    if (String(wanted()) !== String(subject)) return false;
    const { value, error } = await app.errands.ask({ type: "distribution", image: app.index, measure });
    if (measure !== subject[1]) return false;
    [found, problem] = [
      /** @type {Distribution | null} */
      value,
      error ?? ""
    ];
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
    }
  });
  const plot = histogram(app, {
    bars: () => found?.histogram,
    range: () => range,
    set: setRange,
    pick(value) {
      const gaps = found?.values.map((own) => Math.abs(own - value)) ?? [];
      choose(gaps.length ? gaps.reduce((best, gap, i) => gap < gaps[best] ? i : best, 0) : void 0);
    }
  });
  plot.title = "Drag a range to highlight its objects. Click to zoom to one";
  const ends = () => range ?? found?.histogram.ends ?? [0, 1];
  const [from, to] = ["From", "To"].map(
    (label, end) => numberField(
      app,
      label,
      () => ends()[end],
      (value) => setRange(
        /** @type {Range} */
        ends().with(end, value)
      )
    )
  );
  const tally = live(app, "words", () => {
    if (!app.state?.solvable && !app.summary) return "Paint to find objects";
    if (problem || app.summary && !app.summary.counts && !app.summary.counting)
      return problem || "Too large to measure";
    return found ? `${range ? `${within.length} of ` : ""}${counted(found.values.length, "object")}` : "Measuring…";
  });
  const [previous, next] = (
    /** @type {const} */
    ["previous", "next"].map(
      (icon2, i) => button(app, {
        label: `Zoom to the ${icon2} object`,
        icon: icon2,
        click: () => step(i ? 1 : -1),
        enabled: () => within.length > 0
      })
    )
  );
  const exclude = button(app, {
    label: "Exclude the rest",
    tip: "Delete this image's objects outside the range. It can be undone",
    click() {
      app.act({ type: "exclude", image: app.index, measure, range });
      setRange(null);
    },
    enabled: current
  });
  const limit = button(app, {
    label: "Set as size limits",
    tip: "Leave out smaller and larger objects in all images, whatever is painted later",
    click() {
      const [[low, high], [first, last]] = [ends(), found?.histogram.ends ?? ends()];
      if (low > first) configure(app, "min_size", rounded(low));
      if (high < last) configure(app, "max_size", rounded(high));
      setRange(null);
    },
    enabled: () => !app.state?.idle.objects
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
      next
    ),
    when(
      app,
      () => range,
      box(
        "flags",
        exclude,
        when(app, () => found?.isSize, limit)
      )
    ),
    el("hr"),
    limits(app),
    reason(app, "objects")
  );
  app.watch(current, (now) => plot.classList.toggle("jsg-stale", !now));
  app.watch(
    () => app.sheet || app.help,
    (covered) => panel.toggleAttribute("inert", covered)
  );
  return when(app, shown, panel);
}

// js/messages.js
function progress({ link, state }) {
  if (link.gone) return null;
  if (link.stalled) {
    const count = new Set(link.pending.map((action) => action.gesture ?? action)).size;
    return `Waiting for the kernel${count ? `, with ${counted(count, "change")} to apply` : ""}…`;
  }
  return state ? state.activity : "Connecting to the kernel…";
}
function kernelGone(app) {
  const count = new Set(
    app.link.pending.filter(({ points, type }) => points && !["edit", "select"].includes(type)).map(({ gesture }) => gesture)
  ).size;
  const fate = app.unsentKept ? "kept in this browser until then" : "not saved";
  const text = `The kernel is gone. Run the cell again to go on.${count ? ` ${counted(count, "stroke")} ${fate}.` : ""}`;
  return { id: text, kind: "error", text };
}
function hint(app) {
  if (app.sheet || app.tool === "select") return "";
  if (app.draft && app.shape === "polygon") return "Click the first corner or press Enter to close the polygon";
  const edit = OBJECT_TOOLS.find(({ tool }) => tool === app.tool);
  if (edit && app.state?.solvable) return app.draft || app.state.layers.includes("pins") ? "" : edit.tip;
  if (app.tool === "region") return app.masked || app.draft ? "" : "Draw around the part to segment and measure";
  if (!app.overlay && app.state?.solvable && app.drawing) return "The overlay and the marks are hidden: S shows them";
  return app.state && !app.link.gone && !app.state.solvable && !app.link.pending.length ? "Paint a stroke on each class: pick one above, or press its digit" : "";
}
function scale(app) {
  const ramp = box("ramp");
  app.watch(
    () => app.mode,
    (mode) => mode !== "labels" && ramp.style.setProperty("--stops", RAMPS[mode].join())
  );
  const title = live(
    app,
    "name",
    () => app.mode === "probability" ? `Probability of ${app.selected?.name}` : "Uncertainty"
  );
  return when(app, () => app.overlay && app.mode !== "labels" && !app.sheet, box("pill", title, "0", ramp, "1"));
}
function notices(app) {
  const list = el("div", { class: "jsg-notices", role: "alert" });
  const dismissed = /* @__PURE__ */ new Set();
  app.watch(
    () => (app.link.gone ? [kernelGone(app)] : [...app.state?.notices ?? [], ...app.notices]).filter(
      ({ id }) => !dismissed.has(id)
    ),
    (shown) => {
      for (const id of dismissed) if (!app.state?.notices.some((notice) => notice.id === id)) dismissed.delete(id);
      list.replaceChildren(
        ...shown.map(({ id, kind, text, offer }) => {
          const notice = el(
            "div",
            { class: "jsg-notice", "data-kind": kind },
            el("span", { class: kind === "error" ? "jsg-text" : "" }, text)
          );
          if (offer) {
            const [label, type] = offer;
            const click = () => type === "start_over" ? app.set({ confirming: true }) : app.act({ type });
            notice.append(button(app, { label, click }));
          }
          const dismiss = () => {
            dismissed.add(id);
            app.set({ notices: app.notices.filter((other) => other.id !== id) });
          };
          notice.append(button(app, { label: "Dismiss", icon: "close", click: dismiss }));
          return notice;
        })
      );
    }
  );
  return list;
}
function messages(app) {
  const text = () => progress(app) || hint(app);
  const pill = el(
    "div",
    { class: "jsg-pill", role: "status" },
    when(app, () => progress(app), box("spinner")),
    live(app, "words", text)
  );
  return box("messages", box("pills", when(app, text, pill), scale(app)), notices(app));
}

// js/notebook.js
var REST_MS3 = 250;
var SAVE_PATIENCE_MS = 1500;
async function mendOutput(app, model, { id, version }) {
  for (const { outputs } of model.widget_manager?.context?.model.cells ?? []) {
    for (let i = 0; outputs && i < outputs.length; i++) {
      const html = () => String(i < outputs.length && outputs.get(i).data["text/html"]);
      if (!html().includes(`class="${id} `) || html().includes(`data-version="${version}"`)) continue;
      const { value: data } = await app.errands.ask({ type: "saved_output", id });
      if (data && html().includes(`class="${id} `)) outputs.set(i, { output_type: "display_data", data, metadata: {} });
    }
  }
}
function keepNotebookUp(app, model, root) {
  let [timer, queue] = [0, Promise.resolve()];
  const awaitingRest = [];
  const resting = () => app.image && !app.link.busy && !app.drawing && !app.playing && !app.summary?.counting;
  function rest() {
    clearTimeout(timer);
    const done = awaitingRest.splice(0);
    queue = queue.then(async () => {
      if (resting()) {
        app.errands.ask({ type: "rest", image: app.index, zoom: app.panes[0].viewport.place });
        const { value } = await app.errands.ask({ type: "picture", solved: Boolean(app.summary?.shares) });
        if (value) await mendOutput(
          app,
          model,
          /** @type {PictureReference} */
          value
        );
      }
      for (const resolve of done) resolve();
    });
  }
  app.watch(
    () => resting() && [
      app.state?.revision,
      app.index,
      app.position,
      app.axis,
      app.linked,
      app.display,
      app.panes[0].viewport.place
    ],
    (changed) => {
      clearTimeout(timer);
      if (changed) timer = setTimeout(rest, awaitingRest.length ? 0 : REST_MS3);
    }
  );
  app.watch(
    () => app.link.stalled && !app.state,
    (offline) => root.toggleAttribute("data-offline", offline)
  );
  const listener = (message) => {
    if ("updated" in message) queue = queue.then(() => mendOutput(app, model, message.updated));
    if (!("rerun" in message) || message.rerun !== app.link.client) return;
    model.set("changed_at", Date.now());
    model.save_changes();
  };
  model.on("msg:custom", listener);
  app.signal.addEventListener("abort", () => model.off("msg:custom", listener));
  return async (event) => {
    await new Promise((resolve) => {
      awaitingRest.push(() => resolve(null));
      setTimeout(resolve, SAVE_PATIENCE_MS);
      if (resting()) rest();
    });
    root.parentElement?.dispatchEvent(new KeyboardEvent("keydown", event));
  };
}

// js/outbox.js
var RECOVERABLE = ["brush", "airbrush", "polygon", "region", "cancel", "undo", "redo"];
function keepUnsentStrokes(app) {
  const { link } = app;
  const prefix = () => app.state?.project.id && `unsent:${app.state.project.id}:`;
  let held = false;
  function keep() {
    const actions = link.pending.map((action, i) => (
      /** @type {const} */
      [link.acknowledged + i + 1, action]
    )).filter(([, { type }]) => RECOVERABLE.includes(type));
    const any = actions.some(([, action]) => action.points);
    if (!prefix() || !(any || held)) return;
    const pictures = Object.fromEntries(actions.map(([, { image }]) => [image, app.pictures.get(Number(image))]));
    held = any;
    app.unsentKept = store(prefix() + link.client, any ? { client: link.client, actions, pictures } : null);
  }
  function recover(key) {
    const action = { .../** @type {object} */
    readStored(key), type: "recover" };
    app.act(action);
    app.watch(
      () => link.pending.includes(action) || app.state?.project.failed,
      (waiting) => waiting || store(key, null)
    );
  }
  app.watch(
    () => app.drawing || [link.acknowledged, link.pending.length],
    () => app.drawing || keep()
  );
  window.addEventListener("pagehide", keep, { signal: app.signal });
  app.signal.addEventListener("abort", keep);
  app.watch(prefix, (start) => start && queueMicrotask(() => keysStarting(start).forEach(recover)));
}

// js/pointer.js
var MIDDLE_BUTTON = 1;
var ERASING_BUTTONS = [2, 5];
var TAP_PX = 8;
function dragOnly(start, moved) {
  let gesture;
  return {
    move(pixels, even) {
      if (gesture === void 0 && pixels.some(moved)) gesture = start();
      gesture?.move(pixels, even);
    },
    end: () => gesture?.end(),
    cancel: () => gesture?.cancel()
  };
}
function listenToPointers(app, pane, root, stage2) {
  const { viewport } = pane;
  const down = /* @__PURE__ */ new Map();
  let active = null;
  const focused = () => root.matches(":focus-within");
  const elsewhere = () => app.pane !== pane && (app.draft || app.drawing);
  const focus = () => root.focus({ preventScroll: true });
  function pointOf({ clientX, clientY }, { left, top, bottom, width } = stage2.getBoundingClientRect()) {
    const zoom = viewport.width / width;
    return [(clientX - left) * zoom, (pane.flipped ? bottom - clientY : clientY - top) * zoom];
  }
  function finish(how) {
    const gesture = active?.gesture;
    active = null;
    gesture?.[how]();
  }
  stage2.addEventListener("pointerdown", (event) => {
    const touch = event.pointerType === "touch";
    if (touch && active?.kind === "pen") return;
    if (elsewhere()) return;
    app.set({ pane, playing: false, tapped: false });
    const focusing = !focused() || root.querySelector(":popover-open");
    if (!touch) {
      finish(active?.kind === "touch" ? "cancel" : "end");
      down.clear();
      focus();
    }
    const from = pointOf(event);
    down.set(event.pointerId, from);
    stage2.setPointerCapture(event.pointerId);
    if (down.size > 1) finish("cancel");
    else if (app.shown.length > 1 && !app.panning && event.button !== MIDDLE_BUTTON && (app.tool === "crosshair" || event.ctrlKey || event.metaKey)) {
      active = {
        pointer: event.pointerId,
        kind: event.pointerType,
        gesture: moveCrosshair(app, viewport.pixelAt(...from))
      };
    } else if (event.button !== MIDDLE_BUTTON && !app.panning && app.tool !== "pan" && pane.showing) {
      const pixel = viewport.pixelAt(...from);
      const start = () => begin(app, pixel, ERASING_BUTTONS.includes(event.button), event);
      const moved = (to) => viewport.apart(to, pixel) >= TAP_PX / (touch ? 1 : 2);
      const gesture = focusing ? dragOnly(start, moved) : start();
      active = gesture && { pointer: event.pointerId, kind: event.pointerType, gesture };
      if (!active) down.clear();
    }
    app.set({ hover: viewport.pixelAt(...from), notices: [] });
  });
  stage2.addEventListener("pointermove", (event) => {
    if (elsewhere()) return;
    const bounds = stage2.getBoundingClientRect();
    const [x, y] = pointOf(event, bounds);
    const before = down.get(event.pointerId);
    if (active?.pointer === event.pointerId) {
      const events = event.getCoalescedEvents?.() ?? [];
      active.gesture.move(
        [...events, event].map((each) => viewport.pixelAt(...pointOf(each, bounds))),
        event.shiftKey
      );
    } else if (before) {
      const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
      if (other) {
        const [was, is] = [before, [x, y]].map((p) => Math.hypot(p[0] - other[0], p[1] - other[1]));
        viewport.zoom(is / was || 1, (before[0] + other[0]) / 2, (before[1] + other[1]) / 2);
      }
      viewport.pan((x - before[0]) / down.size, (y - before[1]) / down.size);
    }
    if (before) down.set(event.pointerId, [x, y]);
    const hover = viewport.pixelAt(x, y);
    if (app.shape === "polygon") app.draft?.points.splice(-1, 1, hover);
    stage2.classList.toggle("jsg-pen", event.pointerType === "pen");
    app.set({ hover, pane });
  });
  stage2.addEventListener("pointerup", (event) => {
    if (!down.delete(event.pointerId)) return;
    focus();
    if (active?.pointer !== event.pointerId) return;
    active.gesture.move([viewport.pixelAt(...pointOf(event))], event.shiftKey);
    finish("end");
  });
  for (
    const type of
    /** @type {const} */
    ["pointercancel", "lostpointercapture"]
  ) {
    stage2.addEventListener(type, (event) => {
      if (event.target !== stage2) return;
      down.delete(event.pointerId);
      if (active?.pointer === event.pointerId) finish(active.kind === "touch" && !focused() ? "cancel" : "end");
    });
  }
  stage2.addEventListener("pointerleave", () => {
    if (app.pane === pane) app.set({ hover: null, pane: app.draft || app.drawing ? pane : app.panes[0] });
  });
  stage2.addEventListener("contextmenu", (event) => event.preventDefault());
  stage2.addEventListener(
    "wheel",
    (event) => {
      if (!focused()) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      viewport.zoom(
        Math.exp(-Math.max(-0.5, Math.min(pixels * (event.ctrlKey ? 0.01 : 2e-3), 0.5))),
        ...pointOf(event)
      );
      if (!elsewhere()) app.set({ pane, hover: viewport.pixelAt(...pointOf(event)), tapped: false });
    },
    { passive: false }
  );
}

// js/crosshair.js
function crosshair(app, pane) {
  const element = box("crosshair");
  function pixel() {
    if (app.shape === "ellipse" && app.pane === pane && app.hover) return app.hover;
    return app.shown.length > 1 && pane.pixelOf(app.position);
  }
  app.watch(
    () => {
      const at = pixel();
      return at && pane.viewport.pointOf(at);
    },
    (point) => point && element.style.setProperty("translate", `${Math.round(point[0])}px ${Math.round(point[1])}px`)
  );
  return when(app, pixel, element);
}

// js/ink.js
function drawDashed(context, track, ratio) {
  context.lineWidth = 2 * ratio;
  context.strokeStyle = "#000";
  context.stroke(track);
  context.setLineDash([6 * ratio, 4 * ratio]);
  context.strokeStyle = "#fff";
  context.stroke(track);
}
function drawClicks(context, { points = [], outside = [] }, { x, y, scale: scale2, rowScale, ratio }) {
  for (const [i, [row2, col]] of [...points, ...outside].entries()) {
    const adds = i < points.length;
    context.save();
    context.setTransform(ratio, 0, 0, ratio, x + (col + 0.5) * scale2, y + (row2 + 0.5) * rowScale);
    const disc = new Path2D("M-6 0a6 6 0 1012 0a6 6 0 10-12 0");
    [context.fillStyle, context.strokeStyle] = adds ? ["#fff", "#000"] : ["#000", "#fff"];
    context.fill(disc);
    context.stroke(disc);
    context.lineWidth = 1.5;
    context.stroke(new Path2D(adds ? "M-3 0h6M0 -3v6" : "M-3 0h6"));
    context.restore();
  }
}
function drawInk(context, stroke, { x, y, scale: scale2, rowScale, ratio }, draft = false) {
  const track = new Path2D();
  const points = stroke.points.map(([row2, col]) => [x + (col + 0.5) * scale2, y + (row2 + 0.5) * rowScale]);
  if (stroke.outline === "ellipse") {
    const [[x0, y0], , [x1, y1]] = points;
    const [across, down] = [(Math.abs(x1 - x0) + scale2) / 2, (Math.abs(y1 - y0) + rowScale) / 2];
    track.ellipse((x0 + x1) / 2, (y0 + y1) / 2, across, down, 0, 0, 2 * Math.PI);
  } else for (const [across, down] of points) track.lineTo(across, down);
  if (points.length === 1) track.lineTo(points[0][0] + 0.01, points[0][1]);
  context.save();
  context.strokeStyle = context.fillStyle = stroke.paint?.color ?? "#000";
  if (!["brush", "airbrush", "polygon"].includes(stroke.type) || draft && !stroke.paint) {
    drawDashed(context, track, ratio);
  } else {
    context.lineCap = context.lineJoin = "round";
    if (!stroke.paint) context.globalCompositeOperation = "destination-out";
    if (stroke.type === "polygon") {
      context.lineWidth = 2 * ratio;
      context.stroke(track);
      if (draft) context.strokeRect(points[0][0] - 3 * ratio, points[0][1] - 3 * ratio, 6 * ratio, 6 * ratio);
      context.globalAlpha = stroke.paint ? 0.5 : 1;
      context.fill(track);
    } else {
      context.lineWidth = Math.max((2 * (stroke.radius ?? 0) + 1) * (scale2 / (stroke.sizes?.[1] ?? 1)), ratio);
      context.globalAlpha = stroke.type === "airbrush" ? 0.35 : 1;
      context.stroke(track);
    }
  }
  context.restore();
}

// js/outline.js
var HUES = Uint32Array.from(
  { length: 256 },
  (_, hue) => [0, 1, 2].reduce((all, c) => all | 150 + 105 * Math.cos(2 * Math.PI * (hue / 256 - c / 3)) << 8 * c, 0)
);
function mixedBlocks(shares, palette2) {
  const colours = blend(shares, palette2);
  for (const { plane } of shares) for (let i = 0; i < plane.length; i++) if (plane[i] === 255) colours[i] = 0;
  return colours;
}
function paintScaled(out, { width, height }, tile, values, { x, y, scale: scale2, rowScale }) {
  if (!values.length) return;
  const [size, high] = [scale2 * tile.step, rowScale * tile.step];
  const [left, top] = [x + tile.left * scale2, y + tile.top * rowScale];
  const [x0, x1] = [Math.max(0, Math.round(left)), Math.min(width, Math.round(left + tile.cols * size))];
  const [y0, y1] = [Math.max(0, Math.round(top)), Math.min(height, Math.round(top + tile.rows * high))];
  const columns = new Int32Array(width);
  for (let i = x0; i < x1; i++) columns[i] = Math.min((i + 0.5 - left) / size, tile.cols - 1);
  for (let j = y0; j < y1; j++) {
    const row2 = Math.min(Math.floor((j + 0.5 - top) / high), tile.rows - 1) * tile.cols;
    for (let i = x0; i < x1; i++) out[j * width + i] = values[row2 + columns[i]];
  }
}
function changedRows([before, after], { y, rowScale, ratio }) {
  let [top, bottom] = [Number.POSITIVE_INFINITY, 0];
  const [was, is] = [before.lit, after.lit];
  after.tiles.forEach((tile, n) => {
    const [old, now] = [before.tiles[n].values, tile.values];
    if (old === now && was === is) return;
    const differs = (i) => old[i] !== now[i] || was !== is && now[i] > 0 && (now[i] >>> 8 === was || now[i] >>> 8 === is);
    let [first, last] = [0, Math.max(old.length, now.length) - 1];
    while (first <= last && !differs(first)) first++;
    while (last > first && !differs(last)) last--;
    if (first > last) return;
    top = Math.min(top, tile.top + Math.floor(first / tile.cols) * tile.step);
    bottom = Math.max(bottom, tile.top + (Math.floor(last / tile.cols) + 1) * tile.step);
  });
  const margin = Math.ceil(2 * ratio) + 1;
  return bottom ? [Math.floor(y + top * rowScale) - margin, Math.ceil(y + bottom * rowScale) + margin] : [0, 0];
}
function drawObjects(context, tiles, place, palette2, { coloured: coloured2, lit, keys, tracks }, rows = [0, 1 << 30]) {
  const margin = Math.ceil(2 * place.ratio);
  const top = Math.max(0, rows[0] - margin);
  const band = { width: context.canvas.width, height: Math.min(context.canvas.height, rows[1] + margin) - top };
  const { width, height } = band;
  if (height <= 0 || rows[0] >= rows[1]) return;
  const [objects, pixels] = [new Uint32Array(width * height), new ImageData(width, height)];
  const out = new Uint32Array(pixels.data.buffer);
  for (const tile of tiles) paintScaled(objects, band, tile, tile.values, { ...place, y: place.y - top });
  let [last, fill, line, reach] = [0, 0, 0, 1];
  for (let j = 0, at = 0; j < height; j++) {
    for (let i = 0; i < width; i++, at++) {
      const object = objects[at];
      if (!object || !palette2[object & 255]) continue;
      if (object !== last) {
        const [key, pale] = [object >>> 8, ((palette2[object & 255] & 16711422) >> 1) + 8421504];
        const [own, faint] = [
          coloured2 ? HUES[Math.imul(tracks?.get(key) ?? key, 2654435761) >>> 24] : pale,
          keys && !keys.has(key)
        ];
        fill = own | (faint ? 0 : coloured2 ? 185 : keys ? 150 : 0) << 24;
        line = key === lit ? 4294967295 : own | (faint ? 80 : 255) << 24;
        reach = Math.round(place.ratio * (key === lit ? 2 : 1));
        last = object;
      }
      const inner = (i < reach || objects[at - reach] === object) && (i + reach >= width || objects[at + reach] === object) && (j < reach || objects[at - reach * width] === object) && (j + reach >= height || objects[at + reach * width] === object);
      out[at] = inner ? fill : line;
    }
  }
  context.putImageData(pixels, 0, top, 0, rows[0] - top, width, Math.min(rows[1], top + height) - rows[0]);
}
function drawOutlines(context, tiles, place, palette2, reach) {
  const { width, height } = context.canvas;
  const labels = new Uint8Array(width * height);
  const pixels = new ImageData(width, height);
  const out = new Uint32Array(pixels.data.buffer);
  for (const tile of tiles) {
    paintScaled(labels, context.canvas, tile, tile.values, place);
    if (tile.shares) paintScaled(out, context.canvas, tile, mixedBlocks(tile.shares, palette2), place);
  }
  const edge = (a, b) => {
    out[a] = palette2[labels[a]];
    out[b] = palette2[labels[b]];
  };
  for (let j = 0; j < height; j++) {
    const [first, end] = [j * width, (j + 1) * width];
    for (let at = first; at < end - reach; at++) if (labels[at] !== labels[at + reach]) edge(at, at + reach);
    if (j + reach >= height) continue;
    const down = reach * width;
    for (let at = first; at < end; at++) if (labels[at] !== labels[at + down]) edge(at, at + down);
  }
  context.putImageData(pixels, 0, 0);
}

// js/stage.js
var LINGER_MS = 250;
var FADING = 0.55;
var DRAWING_OPACITY = 0.9;
var LINE_OPACITY = 2.2;
function hatching() {
  const context = (
    /** @type {CanvasRenderingContext2D} */
    el("canvas", { width: 16, height: 16 }).getContext("2d")
  );
  context.fillStyle = "#0006";
  context.fillRect(0, 0, 16, 16);
  context.strokeStyle = "#fffa";
  context.lineWidth = 2;
  context.stroke(new Path2D("M-8 16L16 -8M0 24L24 0"));
  return (
    /** @type {CanvasPattern} */
    context.createPattern(context.canvas, "repeat")
  );
}
function stage(app, pane) {
  const [{ tiles }, { viewport }] = [app, pane];
  const canvases = ["picture", "outside", "overlay", "objects", "marks", "proposal", "ink"].map(
    (layer2) => el("canvas", { "data-layer": layer2 })
  );
  const [picture, outside, overlay, objects, marks, proposal, ink] = canvases.map(
    (c) => (
      /** @type {CanvasRenderingContext2D} */
      c.getContext("2d")
    )
  );
  canvases[0].setAttribute("role", "img");
  canvases[0].setAttribute("aria-label", "The image, with its marks and segmentation");
  const sheet = box("sheet", ...canvases);
  const ring = box("ring");
  const doubt = box("doubt");
  const element = box("stage", sheet, crosshair(app, pane), doubt, ring);
  const observer = new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width || !contentRect.height) return;
    viewport.resize(contentRect.width, contentRect.height);
    app.set();
  });
  observer.observe(element);
  app.signal.addEventListener("abort", () => observer.disconnect());
  window.addEventListener("resize", () => app.set(), { signal: app.signal });
  app.watch(
    () => app.image ? `${viewport.cols} / ${viewport.rows * viewport.aspect}` : "",
    (shape) => shape && element.style.setProperty("--shape", shape)
  );
  app.watch(
    () => pane.flipped,
    (flipped) => element.classList.toggle("jsg-flipped", flipped)
  );
  function layout() {
    const ratio = devicePixelRatio;
    const [x, y, scale2] = [viewport.x * ratio, viewport.y * ratio, viewport.scale * ratio];
    const rowScale = scale2 * viewport.aspect;
    const [left, top] = [Math.max(0, Math.round(x)), Math.max(0, Math.round(y))];
    const width = Math.max(1, Math.round(Math.min(viewport.width * ratio, x + viewport.cols * scale2)) - left);
    const height = Math.max(1, Math.round(Math.min(viewport.height * ratio, y + viewport.rows * rowScale)) - top);
    return { ratio, left, top, width, height, x: x - left, y: y - top, scale: scale2, rowScale };
  }
  let shownAt = 0;
  let placed = "";
  function layer(context, select3, draw, clears = true) {
    let last = null;
    app.watch(
      () => {
        if (!app.shown.includes(pane)) return last;
        if (pane.showing) shownAt = performance.now();
        else if (performance.now() - shownAt < LINGER_MS && last) {
          app.set();
          return last;
        }
        last = [layout(), app.image && select3()];
        return last;
      },
      () => {
        const { ratio, left, top, width, height } = layout();
        const place = `left:${left / ratio}px;top:${top / ratio}px;width:${width / ratio}px;height:${height / ratio}px`;
        if (place !== placed) sheet.style.cssText = place;
        placed = place;
        if (context.canvas.width !== width || context.canvas.height !== height) {
          Object.assign(context.canvas, { width, height });
        }
        if (clears) context.clearRect(0, 0, width, height);
        if (app.image || !clears) draw();
      }
    );
  }
  const covering = ({ plane, level }) => tiles.covering(plane, level, viewport);
  const versions = (which) => covering(which).map((tile) => [tile.plane, tile.step, tile.top, tile.left, tile.version]);
  const shownClasses = () => app.classes.filter(({ value }) => !app.hidden.includes(value));
  const tinted = () => shownClasses().filter(({ value }) => !app.selectedOnly || app.counted.includes(value));
  function boxOf({ top, left, rows, cols, step }) {
    const { x, y, scale: scale2, rowScale } = layout();
    const [x0, x1] = [left, left + cols * step].map((col) => Math.round(x + col * scale2));
    const [y0, y1] = [top, top + rows * step].map((row2) => Math.round(y + row2 * rowScale));
    return [x0, y0, x1 - x0, y1 - y0];
  }
  function drawTiles(context, which, colouring) {
    const scale2 = Math.min(layout().scale, layout().rowScale);
    for (const tile of covering(which)) {
      const [size, place] = [scale2 * tile.step, boxOf(tile)];
      context.clearRect(...place);
      if (!tile.data.byteLength) continue;
      context.imageSmoothingEnabled = size < 1 || !!tile.shares || context === picture && (size < 2 || tile.step > 1);
      context.imageSmoothingQuality = size < 0.5 ? "medium" : "low";
      context.drawImage(coloured(tile, colouring), ...place);
    }
  }
  function unsolved() {
    const { plane, level } = pane.planes.map;
    return tileNames(plane, level, viewport).filter((name) => tiles.get(name)?.pending ?? app.unsolved.includes(name));
  }
  const stripes = hatching();
  function markUnsolved() {
    overlay.save();
    for (const name of unsolved()) {
      const standsIn = tiles.get(name)?.data.byteLength;
      overlay.globalCompositeOperation = standsIn ? "destination-out" : "source-over";
      overlay.fillStyle = standsIn ? `rgb(0 0 0 / ${FADING})` : stripes;
      overlay.fillRect(...boxOf(placeOf(name, app.extent)));
    }
    overlay.restore();
  }
  const strokes = () => (
    /** @type {Stroke[]} */
    [...app.link.pending, app.draft].filter(
      (stroke) => stroke?.points && String(stroke.type) !== "select" && pane.has(stroke)
    )
  );
  const progressOf = (some) => some.map((s) => [s.gesture, s.paint, s.points.length, s.points.at(-1), s.points[2]]);
  const erasures = () => strokes().filter(({ type, paint }) => !paint && ["brush", "polygon"].includes(type));
  const mixture = () => app.channels.map((i) => ({
    color: app.channelStyles[i].on ? app.channelStyles[i].color : "#000000",
    range: app.rangeOf(i)
  }));
  layer(
    picture,
    () => [versions(pane.planes.picture), mixture()],
    () => app.image && drawTiles(picture, pane.planes.picture, pictureColouring(app.image.dtype, mixture()))
  );
  layer(
    outside,
    () => app.masked && versions(pane.planes.outside),
    () => app.masked && drawTiles(outside, pane.planes.outside, outsideColouring)
  );
  when(app, () => app.masked, outside.canvas);
  layer(
    overlay,
    () => app.overlay && [versions(pane.planes.map), unsolved(), app.outlined, tinted()],
    () => {
      if (!app.overlay) return;
      if (app.mode !== "labels") drawTiles(overlay, pane.planes.map, rampColouring(app.mode));
      else if (!app.outlined) drawTiles(overlay, pane.planes.map, classColouring(tinted()));
      else
        drawOutlines(
          overlay,
          covering(pane.planes.map),
          layout(),
          palette(tinted()),
          Math.round(1.5 * devicePixelRatio)
        );
      markUnsolved();
    }
  );
  const showsObjects = () => app.counting && app.overlay && app.mode === "labels";
  const objectsStyle = () => [shownClasses(), app.coloured, app.highlighted.version, app.tracks.version];
  let drawn = { basis: "", tiles: (
    /** @type {Tile[]} */
    []
  ), lit: 0 };
  layer(
    objects,
    () => showsObjects() && [versions(pane.planes.objects), app.litObject, objectsStyle()],
    () => {
      const tiles2 = app.image && showsObjects() ? covering(pane.planes.objects) : [];
      const places = tiles2.map(({ plane, step, top, left }) => [plane, step, top, left]);
      const now = { basis: JSON.stringify([layout(), objectsStyle(), places]), tiles: tiles2, lit: app.litObject };
      const tracks = app.tracks.byImage.get(app.image?.index ?? 0);
      const style = { coloured: app.coloured, lit: now.lit, keys: app.highlighted.keys, tracks };
      const rows = now.basis === drawn.basis ? changedRows([drawn, now], layout()) : void 0;
      if (showsObjects()) drawObjects(objects, tiles2, layout(), palette(shownClasses()), style, rows);
      drawn = now;
    },
    false
  );
  when(app, showsObjects, objects.canvas);
  app.watch(
    () => Math.min(1, LINE_OPACITY * app.opacity),
    (opacity) => objects.canvas.style.setProperty("opacity", String(opacity))
  );
  layer(
    marks,
    () => [versions(pane.planes.seeds), shownClasses(), progressOf(erasures())],
    () => {
      drawTiles(marks, pane.planes.seeds, marksColouring(shownClasses()));
      for (const stroke of erasures()) drawInk(marks, stroke, layout());
    }
  );
  function proposing() {
    const own = app.proposal && pane.has(app.proposal) ? app.proposal : null;
    const clicks = app.link.pending.filter(
      (action) => action.type === "select" && pane.has(
        /** @type {object} */
        action
      )
    );
    const preview = app.preview && pane.has(app.preview) ? app.preview.outline : null;
    return own || preview || clicks.length ? { own, clicks, preview } : null;
  }
  layer(proposal, proposing, () => {
    const { own, clicks = [], preview } = proposing() ?? {};
    const outline = own?.outline ?? preview;
    const style = { coloured: false, lit: 1, keys: own ? /* @__PURE__ */ new Set([1]) : null };
    if (outline)
      drawObjects(proposal, [asTile(outline, own?.value ?? app.objectValue)], layout(), palette(app.classes), style);
    for (const said of [own ?? {}, ...clicks]) drawClicks(
      proposal,
      /** @type {object} */
      said,
      layout()
    );
  });
  when(app, proposing, proposal.canvas);
  layer(
    ink,
    () => progressOf(strokes()),
    () => {
      for (const stroke of strokes()) drawInk(ink, stroke, layout(), stroke === app.draft);
    }
  );
  app.watch(
    // Nobody paints blind: the marks show for as long as the brush is down.
    () => Math.min(1, Math.max(app.drawing ? DRAWING_OPACITY : 0, app.overlay ? LINE_OPACITY * app.opacity : 0)),
    (opacity) => marks.canvas.style.setProperty("opacity", String(opacity))
  );
  app.watch(
    () => Math.min(1, app.opacity * (app.mode === "labels" ? app.outlined ? LINE_OPACITY : 1 : 1.8)),
    (opacity) => overlay.canvas.style.setProperty("opacity", String(opacity))
  );
  function follow(circle, select3) {
    app.watch(
      () => {
        const spot = select3();
        const size = spot ? (2 * spot.radius + 1) * viewport.scale / pane.sizes[1] : 0;
        return spot && [...viewport.pointOf(spot.pixel), size];
      },
      (place) => {
        circle.hidden = !place;
        if (!place) return;
        const [x, y, size] = place;
        circle.style.cssText = `width:${size}px;height:${size}px;translate:${x - size / 2}px ${y - size / 2}px`;
      }
    );
  }
  const brushing = () => app.brushing && !app.panning && app.pane === pane;
  follow(ring, () => app.hover && brushing() ? { pixel: app.hover, radius: app.radius } : null);
  follow(doubt, () => app.spot && { pixel: pane.pixelOf(app.spot.voxel), radius: app.spot.radius });
  app.watch(
    () => app.panning ? "pan" : app.tool,
    (tool) => element.setAttribute("data-tool", tool)
  );
  return element;
}

// js/panes.js
function panes(app, root) {
  function build(pane) {
    const element2 = stage(app, pane);
    listenToPointers(app, pane, root, element2);
    const name = live(app, "plane", () => PLANES[pane.axis].label);
    return box(
      "pane",
      element2,
      when(app, () => app.shown.length > 1, name)
    );
  }
  const element = box("panes", build(app.panes[0]));
  app.watch(
    () => app.shown.length > 1,
    (linked) => {
      if (linked && element.children.length === 1) element.append(...app.panes.slice(1).map(build));
      element.classList.toggle("jsg-linked", linked);
    }
  );
  return element;
}

// js/region.js
var SHAPES = {
  ellipse: "Drag across it; hold Shift for a circle",
  rectangle: "Drag across it; hold Shift for a square",
  polygon: "Click the corners, or drag around it"
};
var EFFECTS = {
  set: "The next shape becomes the region",
  add: "The next shape is added to the region",
  remove: "The next shape is taken out of the region, as with the right button"
};
function choice(app, label, name, tips) {
  const buttons = Object.entries(tips).map(
    ([value, tip]) => button(app, {
      label: capital(value),
      tip,
      click: () => app.set({ [name]: value, draft: null }),
      pressed: () => app[name] === value
    })
  );
  return group(label, box("switch", ...buttons));
}
function regionBar(app) {
  const clear = button(app, {
    label: "Clear region",
    tip: "Segment the whole image again",
    click: () => app.image && app.act({ type: "clear_region", image: app.image.index }),
    enabled: () => app.masked
  });
  const bar = el(
    "div",
    { class: "jsg-bar jsg-region" },
    el("span", {}, "Region"),
    choice(app, "Region's shape", "regionShape", SHAPES),
    choice(app, "Shape's effect", "regionEffect", EFFECTS),
    clear
  );
  return when(app, () => app.tool === "region", bar);
}

// js/restart.js
function consequences({ state, names }) {
  if (!state) return "";
  const { marked, done, masked, pinned, count } = state;
  const which = (images) => images.length === 1 ? names[images[0]] : counted(images.length, "image");
  const parts = [
    marked.length && (count > 1 ? `the marks on ${which(marked)}` : "the marks on this image"),
    pinned.length && "the edits to the objects",
    done.length && `the done labels of ${which(done)}`,
    masked.length && (count > 1 ? `the region of ${which(masked)}` : "the region"),
    state.guess && !state.hasStartingGuess && (state.guess === "model" ? "the loaded model" : "the first guess"),
    state.trained && "the trained network"
  ].filter((part) => typeof part === "string");
  const clears = parts.length ? `This clears ${new Intl.ListFormat("en-GB").format(parts)}.` : "Nothing is marked.";
  const seeds = state.hasStartingSeeds ? " The seeds that the widget started with come back." : "";
  const mask = state.hasStartingMask ? " The mask that it started with comes back." : "";
  return `${clears}${seeds}${mask} It can be undone.`;
}
function startOverDialog(app, root) {
  function close() {
    root.focus({ preventScroll: true });
    app.set({ confirming: false });
  }
  const cancel = button(app, { label: "Cancel", click: close });
  const confirm = button(app, {
    label: "Clear and start over",
    click() {
      close();
      app.act({ type: "start_over" });
    }
  });
  const card = el(
    "div",
    { role: "alertdialog", "aria-label": "Start over?" },
    el("strong", {}, "Start over?"),
    live(app, "words", () => consequences(app)),
    box("group", cancel, confirm)
  );
  const dialog = when(app, () => app.confirming, box("confirm", card));
  app.watch(
    () => app.confirming,
    (open) => open && cancel.focus({ preventScroll: true })
  );
  return dialog;
}

// js/sheet.js
var LEAST_WIDTH = 124;
var CAPTION = 24;
var POLL_MS = 120;
var Entries = class {
  /** @type {Map<number, { serial: number, doubt: number | null, error: string | null, objects: number | null }>} */
  known = /* @__PURE__ */ new Map();
  /** @type {Map<number, { serial: number, url: string }>} */
  thumbnails = /* @__PURE__ */ new Map();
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
    const settled = /* @__PURE__ */ new Set([...state?.done ?? [], ...state?.skipped ?? []]);
    const ranks = Array.from({ length: state?.count ?? 0 }, (_, index) => {
      const entry = this.known.get(index);
      return settled.has(index) ? -2 : entry?.error ? 2 : entry?.doubt ?? -1;
    });
    return [...ranks.keys()].sort((a, b) => ranks[b] - ranks[a]);
  }
};
function flagOf({ state }, index) {
  if (state?.skipped.includes(index)) return ["✕", "skipped"];
  if (state?.done.includes(index)) return ["✓", "done"];
  return state?.marked.includes(index) ? ["•", "has marks"] : ["", ""];
}
function contentAt(app, entries, place) {
  const index = app.imageAt(place);
  const [entry, serial] = [entries.known.get(index), entries.thumbnails.get(index)?.serial ?? 0];
  const [name, [sign, flag]] = [app.names[index], flagOf(app, index)];
  const doubt = entry?.error ? "failed" : entry?.doubt?.toFixed(3) ?? "";
  const objects = entry?.objects ?? null;
  const tally = objects !== null && counted(objects, "object");
  const label = [name, flag, tally, entry?.error ?? (doubt && `doubt ${doubt}`)].filter(Boolean).join(", ");
  const [stale, current] = [serial < entries.freshFrom, place === app.cursor];
  return { place, index, name, serial, sign, doubt, objects, label, stale, current };
}
var newCell = (id) => el("div", { role: "option", id }, el("img", { alt: "" }), box("caption"));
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
    ariaSetSize: total
  });
  cell.classList.toggle("jsg-stale", stale);
}
function contactSheet(app) {
  const [entries, id] = [new Entries(), `jsg-${uniqueId()}`];
  const cells = box("cells");
  const attributes = { class: "jsg-grid", role: "listbox", "aria-label": "Images", tabindex: 0, "data-keys": "" };
  const grid = el("div", attributes, cells);
  const made = /* @__PURE__ */ new Map();
  let frame = { width: 0, height: 0, top: 0 };
  const count = () => app.state?.count ?? 0;
  function layout() {
    const columns = Math.max(1, Math.floor(frame.width / LEAST_WIDTH));
    const width = frame.width / columns;
    const [rows, cols] = app.image?.extent.slice(1) ?? [1, 1];
    return { columns, width, height: Math.round(width * clamp(rows / cols, 0.5, 1)) + CAPTION };
  }
  function places() {
    const { columns, height } = layout();
    const [first, end] = [Math.floor(frame.top / height), Math.ceil((frame.top + frame.height) / height)];
    const rows = [...Array.from({ length: end - first }, (_, i) => first + i), end, first - 1];
    const all = rows.flatMap((row2) => Array.from({ length: columns }, (_, i) => row2 * columns + i));
    return app.sheet && frame.width ? all.filter((place) => place >= 0 && place < count()) : [];
  }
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
        cell.element.style.translate = `${place % columns * width}px ${Math.floor(place / columns) * height}px`;
        cell.element.onclick = () => open(place);
      }
      const current = shown.find((content) => content.current);
      if (current) grid.setAttribute("aria-activedescendant", `${id}-${current.index}`);
      else grid.removeAttribute("aria-activedescendant");
    }
  );
  function measure() {
    frame = { width: grid.clientWidth, height: grid.clientHeight, top: grid.scrollTop };
    app.set();
  }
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
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -count(), End: count() }[event.key];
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
      if (value) entries.take(
        /** @type {SheetAnswer} */
        value
      );
      if (app.sheet && !(entries.working && grid.matches(":hover"))) resort();
      app.set();
    }
    polling = false;
  }
  const sorts = ["Name", "Doubt"].map(
    (label, byDoubt) => button(app, {
      label,
      tip: byDoubt ? "The least certain first; ← and → then follow this order" : "In the order of the list",
      click() {
        app.set({ order: byDoubt ? entries.byDoubt(app) : null });
        moveCursor(0);
      },
      pressed: () => !!app.order === !!byDoubt
    })
  );
  const progress2 = () => {
    if (!app.sheet) return "";
    if (!app.state?.solvable) return "Paint on an image to see its labels on all";
    return entries.fresh < count() ? `${entries.fresh} of ${count()} checked…` : `All ${count()} checked`;
  };
  const close = button(app, {
    label: "Close the contact sheet",
    icon: "close",
    click: () => app.set({ sheet: false })
  });
  const bar = box(
    "bar",
    group("Order", el("span", {}, "Sort by"), box("switch", ...sorts)),
    live(app, "size", progress2),
    box("flags", trainButton(app)),
    close
  );
  const element = when(
    app,
    () => app.sheet,
    el("div", { class: "jsg-contacts", role: "region", "aria-label": "Contact sheet" }, bar, grid)
  );
  app.watch(
    () => app.sheet,
    (shown) => {
      if (!shown) return polling && app.errands.ask({ type: "sheet_closed" });
      resort();
      grid.focus({ preventScroll: true });
      moveCursor(app.order ? 0 : app.index);
      poll();
    }
  );
  return element;
}

// js/main.js
function render({ model, el: parent }) {
  const teardown = new AbortController();
  const app = new App(model, teardown.signal);
  const root = el("div", {
    class: "jupyseg",
    role: "application",
    "aria-label": "Image annotator",
    tabindex: 0,
    // JupyterLab leaves keys and right clicks alone under these two.
    "data-lm-suppress-shortcuts": "true",
    "data-jp-suppress-context-menu": "true"
  });
  root.append(
    toolbar(app, root),
    classBar(app),
    box(
      "middle",
      box("view", panes(app, root), objectCard(app), messages(app)),
      measurementsPanel(app),
      contactSheet(app),
      help(app),
      startOverDialog(app, root)
    ),
    selectBar(app, root),
    regionBar(app),
    sliceBar(app),
    timeBar(app),
    imageBar(app),
    objectsBar(app),
    // which may appear at any time, and must not move Next and Done
    trainingProgress(app),
    settingsBar(app),
    statusBar(app)
  );
  listenToKeys(app, root, keepNotebookUp(app, model, root));
  keepFocus(app, root);
  keepUnsentStrokes(app);
  keepPlaying(app);
  app.watch(
    () => app.link.busy,
    (busy) => root.setAttribute("aria-busy", String(busy))
  );
  parent.append(root);
  app.link.refresh();
  return () => {
    app.link.push();
    teardown.abort();
    root.remove();
  };
}
var main_default = { render };
export {
  main_default as default
};
