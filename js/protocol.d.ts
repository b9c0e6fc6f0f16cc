/** The messages between a view and the kernel. jupyseg/widget/exchange.py is the other end. */

/** A pixel as [row, col]. */
export type Pixel = [number, number];

/** As [slice, row, col]. */
export type Voxel = [number, number, number];

/** How a volume is looked at. */
export interface Planes {
  /** The axis that the main pane looks along. */
  axis: number;
  /** Whether the other two planes show beside it. */
  linked: boolean;
  /** The row and the column that the planes from the side go through. */
  crosshair: Pixel | null;
}

/** The point in the middle of a view as row and column, and its scale; null to fit. */
export type Place = [number, number, number] | null;

export type Range = [number, number];

export interface Histogram {
  ends: Range;
  counts: number[];
}

export interface Channel {
  on: boolean;
  color: string;
  /** The black and the white point; null for those that suit each image. */
  range: Range | null;
}

/** How a view shows its image. The kernel saves it, and draws snapshots alike. */
export interface Display {
  channels: Channel[];
  overlay: boolean;
  opacity: number;
  outlined: boolean;
  coloured: boolean;
  hidden: number[];
}

export interface LabelClass {
  value: number;
  name: string;
  color: string;
}

/** A change to the project or to what is on show; jupyseg/session/actions.py applies each type. */
export interface Action {
  type: string;
  [argument: string]: unknown;
}

/** One gesture, or part of one. */
export interface Stroke extends Action {
  type: "brush" | "airbrush" | "polygon" | "region" | "edit";
  gesture: string;
  image: number;
  /** Along `axis`. The points are in that plane. */
  slice: number;
  axis: number;
  /** Null erases. */
  paint: LabelClass | null;
  points: Pixel[];
  radius?: number;
  /** A pixel's height and width, in the units of `radius`. */
  sizes?: Pixel;
  /** The classes whose marks it leaves as they are. */
  spared?: number[];
  /** Of a region. An ellipse fills the box around the points. */
  outline?: "ellipse" | "polygon";
  /** Of a region, or of an edit to the objects. */
  how?: "set" | "add" | "remove" | "cut" | "join" | "delete";
}

/** A mask with a value for every `step`th row and column. Read by rows, it is set from each even edge to the next. */
export interface Outline {
  top: number;
  left: number;
  rows: number;
  cols: number;
  step: number;
  edges: number[];
}

/** An object that is not kept yet, with the clicks that made it. */
export interface Proposal {
  image: number;
  slice: number;
  axis: number;
  value: number | null;
  points: Pixel[];
  outside: Pixel[];
  /** Null until it has been worked out. */
  outline: Outline | null;
}

export type Dtype = "uint8" | "int8" | "uint16" | "int16" | "uint32" | "int32" | "float32" | "float64";

export interface ImageInfo {
  index: number;
  name: string;
  /** What the project knows it by, wherever it is in a list. */
  picture: { key: string; shape: number[] };
  extent: Voxel;
  /** A voxel's sides, where its width is 1. */
  sizes: Voxel;
  /** Whether planes from the side have the last slice on top. */
  upsideDown: boolean;
  /** Whether the slices are frames. */
  isTime: boolean;
  /** Seconds from frame to frame. */
  interval: number | null;
  channels: string[];
  /** Images of one kind share their channels' styles. */
  kind: string;
  channelStyles: Channel[];
  /** The type of picture tiles. */
  dtype: Dtype;
  /** The black and white point that each channel starts with. */
  ranges: Range[];
  /** How the axes were read. */
  reading: string;
}

export interface Notice {
  id: string;
  kind: "info" | "error";
  text: string;
  /** A button's label, and the type of its action. */
  offer?: [string, string] | null;
}

export interface State {
  revision: number;
  /** Like `revision`, but it stays when the view only moves to another image. */
  basis: number;
  index: number;
  count: number;
  /** Of an image with both time and depth. It counts as one, and `index` is its time point. */
  time: { count: number; interval: number | null } | null;
  classes: LabelClass[];
  /** Those that adding classes would give, in order. */
  nextClasses: LabelClass[];
  marked: number[];
  done: number[];
  skipped: number[];
  markedSlices: number[];
  /** The layers in which the image on show has anything. Tiles of any layer can be asked for by its name. */
  layers: string[];
  undo: string | null;
  redo: string | null;
  smoothness: number;
  reach: string;
  /** The values of the classes whose objects are counted. */
  counted: number[];
  limits: { min_size: number | null; max_size: number | null; exclude_border: boolean };
  /** The images whose objects have been edited. */
  pinned: number[];
  more: {
    menus: Record<string, { options: [string, string | number][]; value: string | number }>;
    features: Record<string, boolean>;
    caption: string;
  };
  /** Why a setting would change nothing now, for each one that would not. */
  idle: Record<string, string>;
  /** Whether SAM selects. */
  sam: boolean;
  /** Whether there is anything to segment from. */
  solvable: boolean;
  /** What the results start from. */
  guess: "model" | "labels" | null;
  /** Whether a trained network gives the labels of the unmarked images. */
  trained: boolean;
  /** From 0 to 1 while a network is being trained. */
  training: number | null;
  /** The images that have a region. */
  masked: number[];
  hasStartingGuess: boolean;
  hasStartingMask: boolean;
  hasStartingSeeds: boolean;
  /** What the engine is busy with, if that takes long. */
  activity: string | null;
  device: string | null;
  project: { id: string | null; path: string | null; saved: boolean; failed: boolean };
  notices: Notice[];
}

/** What the result adds up to. */
export interface Summary {
  /** Each class's exact share of the slice's labelled pixels; null while `counting`, or if they are too many. */
  shares: Record<number, number> | null;
  /** The number of objects of each counted class in the image; null as for the shares, or if none is counted. */
  counts: Record<number, number> | null;
  counting: boolean;
  reach: string;
  /** Whether the result is only the objects that were selected. */
  selected: boolean;
  /** Whether the labels were made without the backbone that is asked for. */
  provisional: boolean;
}

export interface Question {
  type: string;
  id: number;
  [argument: string]: unknown;
}

export interface View {
  /** The image that the view has the description of. */
  image: number | null;
  slice: number;
  planes: Planes;
  /** The tiles that are wanted, each with the version already held. */
  tiles: Record<string, number | null>;
  drawing: boolean;
  /** Null if the kernel has it already. */
  display: Display | null;
}

export interface Reply {
  /** Null in a message that only says that something has changed. */
  client: string | null;
  /** Set, with nothing else, if the kernel could not make a reply. */
  failure?: string;
  id: number;
  /** The number of the last action applied. */
  ack: number;
  state: State;
  image?: ImageInfo | null;
  names?: string[];
  /** A slice to go to, and the axis that it is along. */
  slice?: [number, number];
  /** For a new view: how the image was last shown. */
  resume?: { zoom: Place; planes: Planes; opacity: number; outlined: boolean; coloured: boolean };
  summary?: Summary | null;
  proposal?: Proposal;
  /** For each tile of the overlay that was asked for, whether the view now has the result's own. */
  final?: Record<string, boolean>;
  /**
   * For each buffer: a name, a version, and the type of its runs, or "shares", or null if it is deflated values. An
   * answer's buffer comes next, and then any padding.
   */
  tiles: [string, number, Dtype | "shares" | null][];
  /** False while what was asked for is still being computed. */
  settled: boolean;
  /** Ask again after this many milliseconds. */
  again: number | null;
  errors: string[];
  answer?: { id: number; value: unknown };
}

/** jupyseg/widget/errands.py answers each type. */
export type Errand = Action;

export interface ErrandReply {
  errand: string;
  ready: boolean;
  value?: unknown;
  error?: string;
}

/** One measurement of all objects. A tile of "objects" holds 256 times an object's key, plus its class's value. */
export interface Distribution {
  /** A title and a name each. */
  measures: [string, string][];
  measure: string;
  isSize: boolean;
  keys: number[];
  values: number[];
  histogram: Histogram;
}

/** A place to zoom to. */
export interface Spot {
  slice: number;
  pixel: Pixel;
  radius: number;
}

export interface ObjectInfo extends Spot {
  key: number;
  title: string;
  rows: [string, number][];
}

export interface SheetAnswer {
  /** Index, serial, doubt, error and number of objects, for each entry that is newer than the view's last. */
  entries: [number, number, number | null, string | null, number | null][];
  /** Index, serial and JPEG file in base 64. */
  thumbnails: [number, number, string][];
  /** Entries with a lower serial are of earlier marks. */
  freshFrom: number;
  working: boolean;
}

/** A picture that stands in for a widget in a saved notebook: its display id, and how often it has been updated. */
export interface PictureReference {
  id: string;
  version: number;
}

type Listener = (
  message: Reply | ErrandReply | { rerun: string } | { updated: PictureReference },
  buffers?: ArrayBufferView[],
) => void;

interface Outputs {
  length: number;
  get(index: number): { data: Record<string, unknown> };
  set(index: number, output: object): void;
}

export interface Model {
  on(event: string, callback: Listener): void;
  off(event: string, callback: Listener): void;
  send(message: unknown): void;
  set(trait: string, value: unknown): void;
  save_changes(): void;
  /** Jupyter's; other hosts have no kernel or notebook there. */
  widget_manager?: {
    kernel?: { status: string } | null;
    context?: { model: { cells: Iterable<{ outputs?: Outputs }> } };
  };
}
