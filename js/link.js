/** @import { Action, Model, Question, Reply, View } from "./protocol" */
import { readStored, store } from "./storage.js";

/** A request that has gone unanswered this long may be lost, or be waiting behind a running cell. */
const PATIENCE_MS = 1500;
const LONGEST_PATIENCE_MS = 12000;
/** Jupyter resets the socket on a message over 10 MiB. */
const MESSAGE_CHARACTERS = 4e6;

/** Replies are padded (see exchange.py) if the server is on this machine, and not just a slow tunnel's near end. */
const LOCAL = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
const NEAR_MS = 40;
/** Of every 200, since the first replies are slow while the engine compiles. */
const TRIAL_REQUESTS = 20;

export const uniqueId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** This browser's name. Where a page has many visitors, the kernel keeps a project for each. */
function visitorId() {
  const id = String(readStored("visitor") ?? uniqueId() + uniqueId());
  store("visitor", id);
  return id;
}

/**
 * The line to the kernel. Actions are numbered and kept until acknowledged; the kernel applies only the next
 * number, so sending one again is harmless. While a request is in flight, later wishes gather for the next.
 */
export class Link {
  /** Actions that the kernel has not acknowledged, oldest first. @type {Action[]} */
  pending = [];
  /** Whether the kernel has been silent for longer than an answer takes. */
  stalled = false;
  /** Whether the host has said, since the kernel's last reply, that it was restarted or shut down. */
  gone = false;
  /** The number of the last action that the kernel has applied. */
  acknowledged = 0;
  client = uniqueId();

  #visitor = visitorId();
  /** How many of `pending` have been sent. */
  #sent = 0;
  #lastRequest = 0;
  #lastReply = 0;
  #revision = -1;
  #wanted = false;
  #settled = false;
  #patience = PATIENCE_MS;
  #timer = 0;
  #sentAt = 0;
  #quickest = Number.POSITIVE_INFINITY;
  #questions = 0;
  /** @type {{ question: Question, resolve: (answer: [unknown, Uint8Array<ArrayBuffer>]) => void }[]} */
  #asked = [];
  #replies = Promise.resolve();
  #model;
  #host;
  #signal;

  /**
   * @param {Model} model
   * @param {object} host
   * @param {() => View} host.view
   * @param {(reply: Reply, buffers: Uint8Array<ArrayBuffer>[]) => Promise<void>} host.receive
   * @param {() => void} host.changed Called when `busy`, `stalled`, `gone` or `pending` may differ.
   * @param {(error: unknown) => void} host.failed
   * @param {AbortSignal} signal
   */
  constructor(model, host, signal) {
    this.#model = model;
    this.#host = host;
    this.#signal = signal;
    /** @type {Parameters<Model["on"]>[1]} */
    const listener = (reply, views = []) => {
      if (!("client" in reply)) return;
      if (reply.client !== this.client) {
        // Word of a change made elsewhere in the kernel, or a reply to another view.
        if (!reply.client || (!reply.failure && reply.state.revision !== this.#revision)) this.refresh();
        host.changed();
        return;
      }
      if (reply.failure) return host.failed(reply.failure); // and the timer tries again
      this.#revision = reply.state.revision;
      if (this.isLatest(reply)) this.#quickest = Math.min(this.#quickest, performance.now() - this.#sentAt);
      // Hosts deliver DataViews or Uint8Arrays, into a buffer that holds the whole message.
      const buffers = views.map(
        (v) => new Uint8Array(/** @type {ArrayBuffer} */ (v.buffer), v.byteOffset, v.byteLength),
      );
      this.#replies = this.#replies.then(() => this.#take(reply, buffers)).catch(host.failed);
    };
    // Jupyter's widget manager raises this when the kernel restarts. Should it mean anything else, a reply says so.
    const doubt = () => {
      this.gone = true;
      this.refresh();
      host.changed();
    };
    model.on("msg:custom", listener);
    model.on("comm_live_update", doubt);
    signal.addEventListener("abort", () => {
      model.off("msg:custom", listener);
      model.off("comm_live_update", doubt);
      clearTimeout(this.#timer);
    });
  }

  /** Whether the picture on screen is yet to catch up with an action or a change of view. */
  get busy() {
    return this.pending.length > 0 || !this.#settled;
  }

  /** The last action, if it has not left yet and so can still be changed. */
  get unsent() {
    return this.#sent < this.pending.length ? this.pending.at(-1) : undefined;
  }

  /** The last of `pending` that is of this type. @param {string} type @param {(action: Action) => boolean} test */
  lastPending(type, test = () => true) {
    return this.pending.findLast((action) => action.type === type && test(action));
  }

  /** Whether no request has left since the one that this answers. @param {Reply} reply */
  isLatest(reply) {
    return reply.id === this.#lastRequest;
  }

  /** @param {Action} action */
  act(action) {
    this.pending.push(action);
    this.refresh();
    this.#host.changed();
  }

  /** Ask for the current view, as soon as no request is in flight. */
  refresh() {
    this.#wanted = true;
    this.#settled = false;
    if (this.#lastReply === this.#lastRequest) this.#send();
  }

  /**
   * Ask something that changes nothing. The answer is null if it failed.
   * @param {Action} question
   * @returns {Promise<[unknown, Uint8Array<ArrayBuffer>]>}
   */
  ask(question) {
    return new Promise((resolve) => {
      this.#asked.push({ question: { ...question, id: ++this.#questions }, resolve });
      this.refresh();
    });
  }

  /** Send waiting actions without waiting for a reply: what has left is applied even if the page closes. */
  push() {
    if (this.unsent) this.#send();
  }

  #send() {
    if (this.#signal.aborted) return;
    const first = this.acknowledged + this.#sent + 1;
    const actions = [];
    for (let size = 0; this.#sent < this.pending.length && size < MESSAGE_CHARACTERS; this.#sent++) {
      actions.push(this.pending[this.#sent]);
      size += JSON.stringify(this.pending[this.#sent]).length;
    }
    this.#wanted = this.#sent < this.pending.length;
    const question = this.#asked[0]?.question ?? null;
    const pad = LOCAL && (this.#lastRequest % 200 < TRIAL_REQUESTS || this.#quickest < NEAR_MS);
    const request = {
      client: this.client,
      visitor: this.#visitor,
      id: ++this.#lastRequest,
      first,
      actions,
      question,
      pad,
    };
    this.#sentAt = performance.now();
    this.#after(this.#patience, () => {
      this.#patience = Math.min(2 * this.#patience, LONGEST_PATIENCE_MS);
      this.stalled = true;
      const kernel = this.#model.widget_manager?.kernel;
      this.gone ||= kernel === null || kernel?.status === "dead";
      this.#send();
      this.#host.changed();
    });
    try {
      this.#model.send({ ...request, ...this.#host.view() });
    } catch {
      // The kernel is gone or not yet back. The timer tries again, and the status line says so.
    }
  }

  /** @param {number} delay @param {() => void} callback */
  #after(delay, callback) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(callback, delay);
  }

  /** @param {Reply} reply @param {Uint8Array<ArrayBuffer>[]} buffers */
  async #take(reply, buffers) {
    if (reply.id <= this.#lastReply) return;
    await this.#host.receive(reply, buffers);
    const applied = reply.ack - this.acknowledged;
    this.pending.splice(0, applied);
    this.#sent = Math.max(0, this.#sent - applied);
    this.acknowledged = reply.ack;
    this.#lastReply = reply.id;
    this.#settled = reply.settled && this.isLatest(reply) && !this.#wanted;
    this.#patience = PATIENCE_MS;
    this.stalled = this.gone = false;
    if (reply.answer && reply.answer.id === this.#asked[0]?.question.id) {
      this.#asked.shift()?.resolve([reply.answer.value, buffers[reply.tiles.length]]);
    }
    if (this.isLatest(reply)) {
      // Whatever is still unacknowledged was lost on the way, or has to wait for the engine.
      this.#sent = 0;
      if (this.#wanted) this.#send();
      else if (reply.again !== null) this.#after(reply.again, () => this.#send());
      else if (this.pending.length || this.#asked.length) this.#send();
      else clearTimeout(this.#timer);
    }
    this.#host.changed();
  }
}
