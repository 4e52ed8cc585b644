// What every page with a timeline has.
import "./workbench/cards.js";
import "./workbench/pins.js";
import "./workbench/rerun.js";
import "./workbench/selection.js";

const title = document.getElementById("title");
for (const change of ["swapped", "renamed"])
  title.addEventListener(change, () => (document.title = `${title.textContent} · Tool Playground`));

// On a phone the side panel is folded away when the steps need its room.
const toggle = document.getElementById("toggle-setup");
toggle?.addEventListener("click", () => {
  const isOpening = toggle.ariaExpanded !== "true";
  if (isOpening) document.querySelector("[data-close-inspector]")?.click();
  toggle.ariaExpanded = String(isOpening);
});
const steps = document.getElementById("steps");
for (const [part, isNeeded] of [
  [steps, () => true],
  [document.getElementById("inspector"), (inspector) => !inspector.querySelector(".intro")],
]) {
  part.addEventListener("swapped", () => {
    if (toggle && isNeeded(part) && !document.activeElement.closest("#setup")) toggle.ariaExpanded = "false";
  });
}

// Findings are fetched when the loop rests. An audience takes its time, so as not to ask all at once.
const AUDIENCE_SPREAD_MS = 5000;
const pins = document.getElementById("pins");
const masking = document.getElementById("masking");
const shownSteps = () => `${steps.childElementCount} to ${steps.lastElementChild?.dataset.seq}`;
const shownMask = () => masking.firstElementChild?.dataset.masked;
let [pinnedAt, pinnedUnder] = [shownSteps(), shownMask()];

function refreshPins() {
  // A finding may quote a value that has just been masked, so that cannot wait.
  const isMaskNew = pinnedUnder !== shownMask();
  const isUrgent = isMaskNew && pins.childElementCount > 0;
  if (!isUrgent && (document.querySelector("#status .app") || (pinnedAt === shownSteps() && !isMaskNew))) return;
  [pinnedAt, pinnedUnder] = [shownSteps(), shownMask()];
  setTimeout(
    () => pins.dispatchEvent(new Event("stale")),
    "audience" in pins.dataset && !isUrgent ? Math.random() * AUDIENCE_SPREAD_MS : 0,
  );
}
// Every frame swaps the status, and a gap that is filled swaps the steps.
for (const part of [document.getElementById("status"), steps]) part.addEventListener("swapped", refreshPins);
