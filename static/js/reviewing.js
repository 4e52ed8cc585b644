// Going through sessions by keyboard. The evidence at the chosen step is unfolded, so that a key is all it takes.
import { isMovingOn, pressedKeys } from "./queue.js";
import { goToProblem } from "./workbench/selection.js";

const steps = document.getElementById("steps");
const pins = document.getElementById("pins");

function unfoldEvidence() {
  for (const pin of steps.querySelectorAll(".selected details.pin:not(.note, [data-was-opened])")) {
    pin.open = true;
    pin.dataset.wasOpened = "";
    pin.scrollIntoView({ block: "nearest" });
  }
}
for (const change of ["step-selected", "pins-placed"]) steps.addEventListener(change, unfoldEvidence);

const answerTo = (element) =>
  new Promise((resolve) => element.addEventListener("htmx:finally:request", resolve, { once: true }));

// The findings are loaded after the page, and again after each ruling.
let findingsLoaded = pins.matches('[hx-trigger^="load"]') && answerTo(pins);
document.body.addEventListener("noted", () => (findingsLoaded = answerTo(pins)));
pins.addEventListener("stale", () => (findingsLoaded = answerTo(pins)));

async function press({ key, shiftKey }) {
  if (key === "p") return goToProblem(shiftKey ? "before" : "after");
  const isRuling = "cd".includes(key);
  if (isRuling) await findingsLoaded;
  const control = document.querySelector(
    isRuling ? `#steps .selected .pin:not(.note) [data-key="${key}"]` : `#queue [aria-keyshortcuts="${key}"]`,
  );
  const answered = control?.hasAttribute("hx-post") && answerTo(control);
  control?.click();
  return answered;
}

// Each key waits for the one before. Those after a move to another session are left for that session's page.
async function workThroughKeys() {
  while (pressedKeys.length && !isMovingOn()) await press(pressedKeys.shift());
  document.addEventListener("key-pressed", workThroughKeys, { once: true });
}
// Only then has htmx taken over the buttons.
window.addEventListener("load", workThroughKeys);
