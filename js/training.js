/** Training a network: the button, and its progress. */

/** @import { App } from "./app.js" */
import { box, button, el, live, when } from "./dom.js";

const TIP = "Learn from the marked and the done images, for better labels on the others. It takes up to 30 seconds";

/** @param {App} app */
const isTraining = (app) => typeof app.state?.training === "number";

/** @param {App} app @param {() => void} [before] */
export function trainButton(app, before) {
  const obstacle = () => {
    if (isTraining(app)) return "It is being trained";
    return app.state?.solvable ? "" : "Paint a stroke on each class first";
  };
  const element = button(app, {
    label: "Train network",
    icon: "network",
    text: true,
    click() {
      before?.();
      app.act({ type: "train_network" });
    },
    enabled: () => !obstacle(),
  });
  app.watch(obstacle, (text) => element.setAttribute("title", text || TIP));
  return element;
}

/** @param {App} app */
export function trainingProgress(app) {
  const bar = el("progress", { "aria-label": "Training" });
  const share = () => app.state?.training ?? 0;
  // With no value, the bar moves while PyTorch loads.
  app.watch(share, (value) => (value ? bar.setAttribute("value", String(value)) : bar.removeAttribute("value")));
  const cancel = button(app, { label: "Stop", click: () => app.act({ type: "cancel_training" }) });
  const words = live(app, "size", () => `${Math.round(100 * share())}%`);
  return when(
    app,
    () => isTraining(app),
    box("bar jsg-training", el("span", {}, "Training the network"), bar, words, box("flags", cancel)),
  );
}
