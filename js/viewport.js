/** @import { Pixel, Place } from "./protocol" */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const LARGEST_SCALE = 64;
/** So much of the image always stays on the stage. */
const KEPT_PX = 40;

/** Where the image lies on the stage, in CSS pixels: pixel (row, col) starts at (x + col·scale, y + row·rowScale). */
export class Viewport {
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
  centre([row, col], scale) {
    /** @param {number} at @param {number} pixels @param {number} room @param {number} size */
    const offset = (at, pixels, room, size) => {
      const spare = room - pixels * size;
      return spare > 0 ? spare / 2 : clamp(room / 2 - (at + 0.5) * size, spare, 0);
    };
    this.scale = scale;
    this.x = offset(col, this.cols, this.width, scale);
    this.y = offset(row, this.rows, this.height, this.rowScale);
    this.fitted = false;
  }

  /** The point in the middle of the stage, and the scale; null while fitted. @returns {Place} */
  get place() {
    const { width, height, x, y, scale } = this;
    return this.fitted ? null : [(height / 2 - y) / this.rowScale, (width / 2 - x) / scale, scale];
  }

  set place(place) {
    if (!place) return;
    const [row, col, scale] = place;
    const y = this.height / 2 - row * scale * this.aspect;
    Object.assign(this, { scale, x: this.width / 2 - col * scale, y, fitted: false });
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
    const scale = clamp(this.scale * factor, Math.min(fitScale / 2, 1), Math.max(fitScale, LARGEST_SCALE));
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }

  /** @param {number} x @param {number} y @returns {Pixel} */
  pixelAt(x, y) {
    return [Math.floor((y - this.y) / this.rowScale), Math.floor((x - this.x) / this.scale)];
  }

  /** The centre of a pixel on the stage. @param {Pixel} pixel @returns {[number, number]} */
  pointOf([row, col]) {
    return [this.x + (col + 0.5) * this.scale, this.y + (row + 0.5) * this.rowScale];
  }

  /** How far apart two pixels are on the stage. @param {Pixel} a @param {Pixel} b */
  apart(a, b) {
    return Math.hypot((a[0] - b[0]) * this.rowScale, (a[1] - b[1]) * this.scale);
  }

  /** @param {Pixel} pixel */
  holds([row, col]) {
    return row >= 0 && col >= 0 && row < this.rows && col < this.cols;
  }

  /** The image's pixels that are on the stage; `bottom` and `right` are one past the last. */
  get visible() {
    const [top, left] = this.pixelAt(0, 0);
    const [bottom, right] = this.pixelAt(this.width, this.height);
    return {
      top: clamp(top, 0, this.rows),
      left: clamp(left, 0, this.cols),
      bottom: clamp(bottom + 1, 0, this.rows),
      right: clamp(right + 1, 0, this.cols),
    };
  }
}
