/** The messages between a view and the kernel. jupyseg/widget/exchange.py is the other end. */

/** A pixel as [row, col]. */
export type Pixel = [number, number];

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
  type: "brush" | "airbrush" | "polygon" | "region";
  gesture: string;
  image: number;
  slice: number;
  /** Null erases. */
  paint: LabelClass | null;
  points: Pixel[];
  radius?: number;
  /** Of a region. An ellipse fills the box around the points. */
  outline?: "ellipse" | "polygon";
  how?: "set" | "add" | "remove";
}

export type Dtype = "uint8" | "int8" | "uint16" | "int16" | "uint32" | "int32" | "float32" | "float64";

export interface ImageInfo {
  index: number;
  name: string;
  /** What the project knows it by, wherever it is in a list. */
  picture: { key: string; shape: number[] };
  /** Slices, rows, columns. */
  extent: [number, number, number];
  channels: string[];
  color: "rgb" | "gray" | "channels";
  /** The type of picture tiles. */
  dtype: Dtype;
  /** The black and white point that each channel starts with. */
  ranges: [number, number][];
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
  index: number;
  count: number;
  classes: LabelClass[];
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
  /** Whether there is anything to segment from. */
  solvable: boolean;
  hasModel: boolean;
  /** The images that have a region. */
  masked: number[];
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
  counting: boolean;
  reach: string;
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
  /** The tiles that are wanted, each with the version already held. */
  tiles: Record<string, number | null>;
  drawing: boolean;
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
  slice?: number;
  summary?: Summary | null;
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

export interface Model {
  on(event: string, callback: (message: Reply, buffers?: ArrayBufferView[]) => void): void;
  off(event: string, callback: (message: Reply, buffers?: ArrayBufferView[]) => void): void;
  send(message: unknown): void;
  /** Jupyter's; other hosts have no kernel there. */
  widget_manager?: { kernel?: { status: string } | null };
}
