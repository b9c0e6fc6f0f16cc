/** @import { Errand, ErrandReply, Model } from "./protocol" */
import { uniqueId } from "./link.js";

const AGAIN_MS = 80;
/** An errand that has gone unanswered this long may be lost, or be waiting behind a running cell. */
const PATIENCE_MS = 5000;

/** @param {number} delay In milliseconds. */
export const pause = (delay) => new Promise((go) => setTimeout(go, delay));

/** Questions that go to the kernel beside the link's requests. They hold up no stroke, and leave the view at rest. */
export class Errands {
  /** @type {Map<string, (reply: ErrandReply) => void>} */
  #waiting = new Map();
  #model;
  #signal;

  /** @param {Model} model @param {AbortSignal} signal */
  constructor(model, signal) {
    this.#model = model;
    this.#signal = signal;
    /** @type {Parameters<Model["on"]>[1]} */
    const listener = (reply) => "errand" in reply && this.#waiting.get(reply.errand)?.(reply);
    model.on("msg:custom", listener);
    signal.addEventListener("abort", () => model.off("msg:custom", listener));
  }

  /** Asks until the answer is ready. @param {Errand} errand @returns {Promise<ErrandReply>} */
  ask(errand, again = AGAIN_MS) {
    const id = uniqueId();
    let [timer, patience] = [0, PATIENCE_MS];
    const send = () => {
      if (this.#signal.aborted) return;
      timer = setTimeout(send, patience);
      patience *= 2;
      try {
        this.#model.send({ ...errand, errand: id });
      } catch {
        // The kernel is gone or not yet back. The link says so.
      }
    };
    return new Promise((resolve) => {
      this.#waiting.set(id, (reply) => {
        clearTimeout(timer);
        patience = PATIENCE_MS;
        if (reply.ready) {
          this.#waiting.delete(id);
          resolve(reply);
        } else timer = setTimeout(send, again);
      });
      send();
    });
  }
}

/**
 * Call `task` whenever what `select` returns has changed and is not falsy; but one at a time, for the latest.
 * A task that gives up returns false.
 * @template T
 * @param {import("./app.js").App} app @param {() => T} select @param {(value: NonNullable<T>) => Promise<unknown>} task
 */
export function keepUp(app, select, task) {
  let [running, done] = [false, ""];
  async function run() {
    const value = select();
    if (running || !value || JSON.stringify(value) === done) return;
    [running, done] = [true, JSON.stringify(value)];
    if ((await task(value)) === false) done = "";
    running = false;
    run();
  }
  app.watch(select, run);
}
