/** Tile values to screen colours. Colours are packed as ImageData holds them: 0xAABBGGRR. */

/** @import { ImageInfo, LabelClass, Range } from "./protocol" */
/** @import { Tile } from "./tiles.js" */
import { ARRAYS } from "./tiles.js";

/**
 * @typedef {object} Colouring
 * @property {string} id Equal ids give equal colours.
 * @property {(tile: Tile, pixels: ImageData) => void} paint
 */

/** Samples of viridis and inferno (van der Walt and Smith, CC0). */
export const RAMPS = {
  probability: ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"],
  uncertainty: ["#000004", "#420a68", "#932667", "#dd513a", "#fca50a", "#fcffa4"],
};

/** @param {string} color */
const rgbOf = (color) => [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));

/** @param {number[]} rgb */
const packed = ([red, green, blue, alpha = 255]) => (alpha << 24) | (blue << 16) | (green << 8) | red;

/** @param {LabelClass[]} classes */
export function palette(classes) {
  const table = new Uint32Array(256);
  for (const { value, color } of classes) table[value] = packed(rgbOf(color));
  return table;
}

/** @param {string} id @param {() => Uint32Array} makeTable @returns {Colouring} */
function lookUp(id, makeTable) {
  return {
    id,
    paint(tile, pixels) {
      const [table, values, out] = [makeTable(), tile.values, new Uint32Array(pixels.data.buffer)];
      if (tile.shares) out.set(blend(tile.shares, table));
      else for (let i = 0; i < values.length; i++) out[i] = table[values[i]];
    },
  };
}

/**
 * The colour of each block of zoomed-out labels: the mean of its classes' colours, weighted by their shares. Hidden
 * classes, and pixels with no class, make it that much more transparent.
 * @param {NonNullable<Tile["shares"]>} shares @param {Uint32Array} table
 */
export function blend(shares, table) {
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
      green += share * ((table[value] >> 8) & 255);
      blue += share * ((table[value] >> 16) & 255);
      all += share;
    }
    if (all)
      out[i] = (Math.min(all, 255) << 24) | ((blue / all + 0.5) << 16) | ((green / all + 0.5) << 8) | (red / all + 0.5);
  }
  return out;
}

/** @param {LabelClass[]} classes */
export const classColouring = (classes) => lookUp(classes.map((c) => c.value + c.color).join(), () => palette(classes));

/** A veil over what is outside the region. */
export const outsideColouring = lookUp("outside", () => Uint32Array.of(0, packed([0, 0, 0, 166])));

/** Marks have a dark rim, which shows on an overlay of their own colour, and the picture shows through the rest.
 * @param {LabelClass[]} classes @returns {Colouring} */
export function marksColouring(classes) {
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
        const inner =
          (col === 0 || values[i - 1] === value) &&
          (col === cols - 1 || values[i + 1] === value) &&
          (values[i - cols] ?? value) === value &&
          (values[i + cols] ?? value) === value;
        if (inner) pixels.data[4 * i + 3] = 102;
        else for (let at = 4 * i; at < 4 * i + 3; at++) pixels.data[at] *= 0.45;
      }
    },
  };
}

/** For maps from 1 (none) to 255 (all), with 0 where the image has no data. @param {keyof typeof RAMPS} name */
export function rampColouring(name) {
  const stops = RAMPS[name].map(rgbOf);
  return lookUp(name, () =>
    new Uint32Array(256).map((_, value) => {
      if (!value) return 0;
      const along = ((value - 1) / 254) * (stops.length - 1);
      const first = Math.min(Math.floor(along), stops.length - 2);
      const rgb = stops[first].map((low, i) => low + (stops[first + 1][i] - low) * (along - first));
      // The picture shows through where the map is low, so that one can still see where to paint.
      return packed([...rgb, Math.min(255, 170 + value / 2)]);
    }),
  );
}

/**
 * A picture tile holds one plane for each channel shown, then, if some pixels have no data, a plane of flags.
 * @param {Tile} tile @param {ImageInfo["dtype"]} dtype @param {number} channels
 */
export function planesOf(tile, dtype, channels) {
  const size = tile.rows * tile.cols;
  const values = new ARRAYS[dtype](tile.data, 0, size * channels);
  const valid = new Uint8Array(tile.data, values.byteLength);
  const planes = Array.from({ length: channels }, (_, i) => values.subarray(i * size, (i + 1) * size));
  return { planes, valid: valid.length ? valid : null };
}

/** Each channel adds its colour, as in jupyseg/session/display.py.
 * @param {ImageInfo["dtype"]} dtype @param {{ color: string, range: Range }[]} channels Those in the tile. @returns {Colouring} */
export function pictureColouring(dtype, channels) {
  return {
    id: JSON.stringify(channels),
    paint(tile, { data: out }) {
      const { planes, valid } = planesOf(tile, dtype, channels.length);
      channels.forEach(({ color, range: [black, white] }, channel) => {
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
    },
  };
}

/** The tile as something to draw, coloured again only when its colouring has changed. @param {Tile} tile @param {Colouring} colouring */
export function coloured(tile, colouring) {
  tile.canvas ??= Object.assign(document.createElement("canvas"), { width: tile.cols, height: tile.rows });
  if (tile.colouring !== colouring.id) {
    const pixels = new ImageData(tile.cols, tile.rows);
    colouring.paint(tile, pixels);
    tile.canvas.getContext("2d")?.putImageData(pixels, 0, 0);
    tile.colouring = colouring.id;
  }
  return tile.canvas;
}
