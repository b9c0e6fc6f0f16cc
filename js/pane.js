/** @import { App } from "./app.js" */
/** @import { Pixel, Voxel } from "./protocol" */
import { levelFor, tileNames } from "./tiles.js";
import { Viewport } from "./viewport.js";

/** One plane on show. Of the two axes in it, the first runs down and the second across. */
export class Pane {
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
    return /** @type {Pixel} */ (voxel.toSpliced(this.axis, 1));
  }

  /** @param {Pixel} pixel */
  voxelOf(pixel) {
    return /** @type {Voxel} */ (pixel.toSpliced(this.axis, 0, this.slice));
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
      map: { plane: `${map}/${where}`, level },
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
      ...(this.#app.masked ? [outside] : []),
      ...(this.#app.counting ? [objects] : []),
    ];
    return planes.flatMap(({ plane, level }) => tileNames(plane, level, this.viewport));
  }
}
