/** @import { Tile } from "./tiles.js" */
import { blend } from "./colors.js";

/** A wheel of colours, packed without their opacity. */
const HUES = Uint32Array.from({ length: 256 }, (_, hue) =>
  [0, 1, 2].reduce((all, c) => all | ((150 + 105 * Math.cos(2 * Math.PI * (hue / 256 - c / 3))) << (8 * c)), 0),
);

/** The colours of the blocks that no one class fills. @param {NonNullable<Tile["shares"]>} shares @param {Uint32Array} palette */
function mixedBlocks(shares, palette) {
  const colours = blend(shares, palette);
  for (const { plane } of shares) for (let i = 0; i < plane.length; i++) if (plane[i] === 255) colours[i] = 0;
  return colours;
}

/** @typedef {{ x: number, y: number, scale: number, rowScale: number }} Place Where the image lies on the canvas. */

/**
 * Write each of a tile's `values` to the canvas pixels that it covers.
 * @param {Uint8Array | Uint32Array} out @param {{ width: number, height: number }} canvas @param {Tile} tile
 * @param {ArrayLike<number>} values @param {Place} place
 */
function paintScaled(out, { width, height }, tile, values, { x, y, scale, rowScale }) {
  if (!values.length) return;
  const [size, high] = [scale * tile.step, rowScale * tile.step];
  const [left, top] = [x + tile.left * scale, y + tile.top * rowScale];
  const [x0, x1] = [Math.max(0, Math.round(left)), Math.min(width, Math.round(left + tile.cols * size))];
  const [y0, y1] = [Math.max(0, Math.round(top)), Math.min(height, Math.round(top + tile.rows * high))];
  const columns = new Int32Array(width);
  for (let i = x0; i < x1; i++) columns[i] = Math.min((i + 0.5 - left) / size, tile.cols - 1);
  for (let j = y0; j < y1; j++) {
    const row = Math.min(Math.floor((j + 0.5 - top) / high), tile.rows - 1) * tile.cols;
    for (let i = x0; i < x1; i++) out[j * width + i] = values[row + columns[i]];
  }
}

/**
 * The canvas rows in which two drawings of the same tiles differ, if in each the object with its `lit` key stands out.
 * @param {{ tiles: Tile[], lit: number }[]} drawings @param {Place & { ratio: number }} place @returns {[number, number]}
 */
export function changedRows([before, after], { y, rowScale, ratio }) {
  let [top, bottom] = [Number.POSITIVE_INFINITY, 0];
  const [was, is] = [before.lit, after.lit];
  after.tiles.forEach((tile, n) => {
    const [old, now] = [before.tiles[n].values, tile.values];
    if (old === now && was === is) return;
    /** @param {number} i */
    const differs = (i) =>
      old[i] !== now[i] || (was !== is && now[i] > 0 && (now[i] >>> 8 === was || now[i] >>> 8 === is));
    let [first, last] = [0, Math.max(old.length, now.length) - 1];
    while (first <= last && !differs(first)) first++;
    while (last > first && !differs(last)) last--;
    if (first > last) return;
    top = Math.min(top, tile.top + Math.floor(first / tile.cols) * tile.step);
    bottom = Math.max(bottom, tile.top + (Math.floor(last / tile.cols) + 1) * tile.step);
  });
  const margin = Math.ceil(2 * ratio) + 1; // a neighbour's outline may change too
  return bottom ? [Math.floor(y + top * rowScale) - margin, Math.ceil(y + bottom * rowScale) + margin] : [0, 0];
}

/**
 * Each object in a colour of its own, or outlined in a pale shade of its class's, as in jupyseg/session/snapshot.py.
 *
 * @param {CanvasRenderingContext2D} context
 * @param {Tile[]} tiles Of objects, back to front.
 * @param {Place & { ratio: number }} place
 * @param {Uint32Array} palette
 * @param {{ coloured: boolean, lit: number, keys: Set<number> | null, tracks?: Map<number, number> }} style The object with the key
 *   `lit` has a white outline. If there are `keys`, those objects are filled and the others are faint. If there are
 *   `tracks` by key, they choose the colours.
 * @param {[number, number]} rows The part of the canvas to draw.
 */
export function drawObjects(context, tiles, place, palette, { coloured, lit, keys, tracks }, rows = [0, 1 << 30]) {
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
      if (!object || !palette[object & 255]) continue;
      if (object !== last) {
        const [key, pale] = [object >>> 8, ((palette[object & 255] & 0xfefefe) >> 1) + 0x808080];
        const [own, faint] = [
          coloured ? HUES[Math.imul(tracks?.get(key) ?? key, 0x9e3779b1) >>> 24] : pale,
          keys && !keys.has(key),
        ];
        fill = own | ((faint ? 0 : coloured ? 185 : keys ? 150 : 0) << 24);
        line = key === lit ? 0xffffffff : own | ((faint ? 80 : 255) << 24);
        reach = Math.round(place.ratio * (key === lit ? 2 : 1));
        last = object;
      }
      const inner =
        (i < reach || objects[at - reach] === object) &&
        (i + reach >= width || objects[at + reach] === object) &&
        (j < reach || objects[at - reach * width] === object) &&
        (j + reach >= height || objects[at + reach * width] === object);
      out[at] = inner ? fill : line;
    }
  }
  context.putImageData(pixels, 0, top, 0, rows[0] - top, width, Math.min(rows[1], top + height) - rows[0]);
}

/**
 * Class boundaries, found after scaling so that they are equally thin at any zoom and cross tile edges unbroken.
 * Each side of a boundary has its own class's colour. Zoomed out, a block that holds a boundary is filled.
 *
 * @param {CanvasRenderingContext2D} context
 * @param {Tile[]} tiles Of labels, back to front.
 * @param {Place} place
 * @param {Uint32Array} palette
 * @param {number} reach The width of each side, in canvas pixels.
 */
export function drawOutlines(context, tiles, place, palette, reach) {
  const { width, height } = context.canvas;
  const labels = new Uint8Array(width * height);
  const pixels = new ImageData(width, height);
  const out = new Uint32Array(pixels.data.buffer);
  for (const tile of tiles) {
    paintScaled(labels, context.canvas, tile, tile.values, place);
    if (tile.shares) paintScaled(out, context.canvas, tile, mixedBlocks(tile.shares, palette), place);
  }
  /** @param {number} a @param {number} b */
  const edge = (a, b) => {
    out[a] = palette[labels[a]];
    out[b] = palette[labels[b]];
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
