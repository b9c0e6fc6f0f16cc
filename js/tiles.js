/** @import { Dtype, Pixel, Reply } from "./protocol" */
/** @import { Viewport } from "./viewport.js" */

/** As in jupyseg/widget/tiles.py. A tile at level `n` holds every 2ⁿ-th pixel. */
export const SIDE = 512;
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
 * @property {string} plane "layer/image/slice"
 * @property {number} version
 * @property {number} step
 * @property {number} top The first image row.
 * @property {number} left
 * @property {number} rows
 * @property {number} cols
 * @property {ArrayBuffer} data Empty where there is nothing to draw.
 * @property {ArrayLike<number>} values `data` in the layer's type; for a picture, as bytes.
 * @property {HTMLCanvasElement} [canvas]
 * @property {string} [colouring] What `canvas` was coloured with.
 */

/** The level at which one tile holds the whole image. @param {Viewport} viewport */
const topLevel = ({ rows, cols }) => Math.max(0, Math.ceil(Math.log2(Math.max(rows, cols) / SIDE)));

/** The level with about one sample for each pixel on screen. @param {Viewport} viewport @param {number} density */
export function levelFor(viewport, density) {
  if (viewport.rows * viewport.cols <= SMALL) return 0;
  return Math.min(Math.max(0, Math.floor(0.3 - Math.log2(viewport.scale * density))), topLevel(viewport));
}

/** The names of the tiles on the stage. @param {string} plane @param {number} level @param {Viewport} viewport */
export function tileNames(plane, level, viewport) {
  const whole = { top: 0, left: 0, bottom: viewport.rows, right: viewport.cols };
  const { top, left, bottom, right } = viewport.rows * viewport.cols <= SMALL ? whole : viewport.visible;
  const span = SIDE << level;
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

  /** @param {Reply["tiles"][number]} header @param {Uint8Array<ArrayBuffer>} packed @param {Viewport} image */
  async put([name, version, runsOf], packed, { rows, cols }) {
    const parts = name.split("/");
    const [level, row, col] = parts.slice(3).map(Number);
    const step = 1 << level;
    const [top, left] = [row * SIDE * step, col * SIDE * step];
    const size = {
      rows: Math.min(SIDE, Math.ceil((rows - top) / step)),
      cols: Math.min(SIDE, Math.ceil((cols - left) / step)),
    };
    const values = runsOf
      ? expandRuns(packed, runsOf)
      : new Uint8Array(packed.length ? await inflate(packed) : new ArrayBuffer(0));
    const canvas = this.#held.get(name)?.canvas;
    this.#drop(name);
    const tile = {
      plane: parts.slice(0, 3).join("/"),
      version,
      step,
      top,
      left,
      ...size,
      data: values.buffer,
      values,
      canvas,
    };
    this.#held.set(name, tile);
    this.#bytes += weight(tile);
    for (const oldest of this.#held.keys()) {
      if (this.#bytes <= CACHE_BYTES) break;
      this.#drop(oldest);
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
        t.top < bottom &&
        t.left < right &&
        t.top + t.rows * t.step > top &&
        t.left + t.cols * t.step > left,
    );
    return [...others.sort((a, b) => b.step - a.step), ...held];
  }

  /** The finest tile held that has a pixel, and the pixel's place in it. @param {string} plane @param {Pixel} pixel */
  find(plane, [row, col]) {
    for (let level = 0; level < 16; level++) {
      const span = SIDE << level;
      const tile = this.#held.get(`${plane}/${level}/${Math.floor(row / span)}/${Math.floor(col / span)}`);
      if (tile) return { tile, at: ((row - tile.top) >> level) * tile.cols + ((col - tile.left) >> level) };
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
