/** @import { Dtype, Pixel, Reply, Voxel } from "./protocol" */
/** @import { Viewport } from "./viewport.js" */

/** As in jupyseg/widget/tiles.py. A tile at level `n` has a value for every 2ⁿ-th row and column. */
export const SIDE = 512;
const LEAST_SIDE = 128;
/** Up to this many pixels, an image is always sent whole: zooming then needs nothing from the kernel. */
const SMALL = 1 << 20;
const CACHE_BYTES = 192 << 20;

export const ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/**
 * @typedef {object} Tile
 * @property {string} plane "layer/image/slice", with ":axis" after the slice of a plane from the side
 * @property {number} version
 * @property {number} step
 * @property {number} top The first image row.
 * @property {number} left
 * @property {number} rows
 * @property {number} cols
 * @property {ArrayBuffer} data Empty where there is nothing to draw.
 * @property {ArrayLike<number>} values `data` in the layer's type; for a picture, as bytes.
 * @property {{ value: number, plane: Uint8Array }[]} [shares] Of zoomed-out labels: each class's share of each
 *   block, up to 255. `values` then has the commonest class.
 * @property {boolean} [pending] Whether it is a preview, or is left from an earlier result.
 * @property {HTMLCanvasElement} [canvas]
 * @property {string} [colouring] What `canvas` was coloured with.
 */

/** @param {string} plane */
const axisOf = (plane) => Number(plane.split("/")[2].split(":")[1] ?? 0);

/** @param {string} plane */
const isOverlay = (plane) => /^(labels|probability|uncertainty|objects)/.test(plane);

/** How many of the image's pixels a tile spans. @param {string} plane @param {number} level */
const spanOf = (plane, level) =>
  (isOverlay(plane) ? Math.max(LEAST_SIDE, SIDE >> (level + Math.sign(axisOf(plane)))) : SIDE) << level;

/** Where the tile of this name lies. @param {string} name @param {Voxel} extent */
export function placeOf(name, extent) {
  const [rows, cols] = extent.toSpliced(axisOf(name), 1);
  const parts = name.split("/");
  const [level, row, col] = parts.slice(3).map(Number);
  const [step, span] = [1 << level, spanOf(name, level)];
  const [top, left] = [row * span, col * span];
  return {
    plane: parts.slice(0, 3).join("/"),
    step,
    top,
    left,
    rows: Math.ceil(Math.min(span, rows - top) / step),
    cols: Math.ceil(Math.min(span, cols - left) / step),
  };
}

/** The level at which one tile holds the whole image. @param {Viewport} viewport */
const topLevel = ({ rows, cols }) => Math.max(0, Math.ceil(Math.log2(Math.max(rows, cols) / SIDE)));

/** The level with about one sample for each pixel on screen. @param {Viewport} viewport @param {number} density */
export function levelFor(viewport, density) {
  if (viewport.rows * viewport.cols <= SMALL) return 0;
  const scale = Math.max(viewport.scale, viewport.rowScale);
  return Math.min(Math.max(0, Math.floor(0.3 - Math.log2(scale * density))), topLevel(viewport));
}

/** The names of the tiles on the stage. @param {string} plane @param {number} level @param {Viewport} viewport */
export function tileNames(plane, level, viewport) {
  const whole = { top: 0, left: 0, bottom: viewport.rows, right: viewport.cols };
  // From the side, even a small plane's overlay may take much of a large volume to be solved.
  const cheap = viewport.rows * viewport.cols <= SMALL && !(viewport.axis && isOverlay(plane));
  const { top, left, bottom, right } = cheap ? whole : viewport.visible;
  const span = spanOf(plane, level);
  const names = [];
  for (let row = Math.floor(top / span); row * span < bottom; row++) {
    for (let col = Math.floor(left / span); col * span < right; col++) {
      names.push(`${plane}/${level}/${row}/${col}`);
    }
  }
  return names;
}

/** @param {Uint8Array<ArrayBuffer>} packed */
async function inflate(packed) {
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const [data] = await Promise.all([new Response(stream.readable).arrayBuffer(), writer.write(packed), writer.close()]);
  return data;
}

/** Where each run of equal values ends, as uint32, then the runs' values. Unlike inflating, this does not have
 * to wait its turn behind a frame. @param {Uint8Array<ArrayBuffer>} packed @param {Dtype} dtype */
function expandRuns(packed, dtype) {
  const Values = ARRAYS[dtype];
  const count = packed.length / (4 + Values.BYTES_PER_ELEMENT);
  const ends = new Uint32Array(packed.slice(0, 4 * count).buffer);
  const runs = new Values(packed.slice(4 * count).buffer);
  const values = new Values(ends.at(-1) ?? 0);
  for (let i = 0; i < count; i++) values.fill(runs[i], ends[i - 1] ?? 0, ends[i]);
  return values;
}

/** The number of classes, their values, and a plane for each. @param {Uint8Array} bytes */
function splitShares(bytes) {
  const [count] = bytes;
  const size = (bytes.length - 1 - count) / count;
  const shares = Array.from({ length: count }, (_, i) => ({
    value: bytes[1 + i],
    plane: bytes.subarray(1 + count + i * size, 1 + count + (i + 1) * size),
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

/** The tiles received so far, least recently used first. */
export class Tiles {
  /** @type {Map<string, Tile>} */
  #held = new Map();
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
  async put([name, version, encoding], packed, extent) {
    const values =
      encoding && encoding !== "shares"
        ? expandRuns(packed, encoding)
        : new Uint8Array(packed.length ? await inflate(packed) : new ArrayBuffer(0));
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
    const held = wanted.filter((tile) => tile !== undefined);
    if (held.length === wanted.length) return held;
    const { top, left, bottom, right } = viewport.visible;
    const others = [...this.#held.values()].filter(
      (t) =>
        t.plane === plane &&
        t.step !== 1 << level &&
        !t.pending &&
        t.top < bottom &&
        t.left < right &&
        t.top + t.rows * t.step > top &&
        t.left + t.cols * t.step > left,
    );
    return [...others.sort((a, b) => b.step - a.step), ...held];
  }

  /** The finest tile held, and not pending, that has a pixel, and the pixel's place in it. @param {string} plane @param {Pixel} pixel */
  find(plane, [row, col]) {
    for (let level = 0; level < 16; level++) {
      const span = spanOf(plane, level);
      const tile = this.#held.get(`${plane}/${level}/${Math.floor(row / span)}/${Math.floor(col / span)}`);
      if (tile && !tile.pending)
        return { tile, at: ((row - tile.top) >> level) * tile.cols + ((col - tile.left) >> level) };
    }
    return null;
  }

  /** @param {string} name */
  #drop(name) {
    const tile = this.#held.get(name);
    if (tile) this.#bytes -= weight(tile);
    this.#held.delete(name);
  }
}

/** @param {Tile} tile */
const weight = (tile) => tile.data.byteLength + 4 * tile.rows * tile.cols;
