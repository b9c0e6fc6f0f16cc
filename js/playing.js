/** Playing a clip, or a volume through time. */

/** @import { App } from "./app.js" */
import { button } from "./dom.js";
import { clamp } from "./viewport.js";

/** Milliseconds from frame to frame: the clip's own, within these bounds. A time-lapse plays at the slowest. */
const [QUICKEST, SLOWEST] = [1000 / 30, 125];

/** @param {App} app */
export const togglePlaying = (app) => app.set({ playing: !app.playing && app.frames > 1 });

/** A frame stays until its overlay is there. @param {App} app */
export function keepPlaying(app) {
  let [timer, shownAt] = [0, 0];
  function advance() {
    shownAt = performance.now();
    if (app.playing && !app.signal.aborted) app.showFrame((app.frame + 1) % app.frames);
  }
  app.watch(
    () => app.playing && !app.link.busy && [app.frame],
    (ready) => {
      clearTimeout(timer);
      const pause = clamp(1000 * (app.interval ?? 1), QUICKEST, SLOWEST);
      if (ready) timer = setTimeout(advance, shownAt + pause - performance.now());
    },
  );
}

/** @param {App} app */
export const playButton = (app) =>
  button(app, {
    label: "Play",
    icon: "play",
    tip: "Play or stop (tap Space)",
    click: () => togglePlaying(app),
    pressed: () => app.playing,
  });
