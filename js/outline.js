/** @import { Tile } from "./tiles.js" */
import { blend } from "./colors.js";

/** The colours of the blocks that no one class fills. @param {NonNullable<Tile["shares"]>} shares @param {Uint32Array} palette */
function mixedBlocks(shares, palette) {
  const colours = blend(shares, palette);
  for (const { plane } of shares) for (let i = 0; i < plane.length; i++) if (plane[i] === 255) colours[i] = 0;
  return colours;
}

/**
 * Class boundaries, found after scaling so that they are equally thin at any zoom and cross tile edges unbroken.
 * Each side of a boundary has its own class's colour. Zoomed out, a block that holds a boundary is filled.
 *
 * @param {CanvasRenderingContext2D} context
 * @param {Tile[]} tiles Of labels, back to front.
 * @param {{ x: number, y: number, scale: number }} place Where the image lies on the canvas.
 * @param {Uint32Array} palette
 * @param {number} reach The width of each side, in canvas pixels.
 */
export function drawOutlines(context, tiles, { x, y, scale }, palette, reach) {
  const { width, height } = context.canvas;
  const labels = new Uint8Array(width * height);
  const pixels = new ImageData(width, height);
  const out = new Uint32Array(pixels.data.buffer);
  const columns = new Int32Array(width);
  for (const tile of tiles) {
    const values = tile.values;
    if (!values.length) continue;
    const mixed = tile.shares && mixedBlocks(tile.shares, palette);
    const size = scale * tile.step;
    const [left, top] = [x + tile.left * scale, y + tile.top * scale];
    const [x0, x1] = [Math.max(0, Math.round(left)), Math.min(width, Math.round(left + tile.cols * size))];
    const [y0, y1] = [Math.max(0, Math.round(top)), Math.min(height, Math.round(top + tile.rows * size))];
    for (let i = x0; i < x1; i++) columns[i] = Math.min((i + 0.5 - left) / size, tile.cols - 1);
    for (let j = y0; j < y1; j++) {
      const row = Math.min(Math.floor((j + 0.5 - top) / size), tile.rows - 1) * tile.cols;
      for (let i = x0; i < x1; i++) labels[j * width + i] = values[row + columns[i]];
      if (mixed) for (let i = x0; i < x1; i++) out[j * width + i] = mixed[row + columns[i]];
    }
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
