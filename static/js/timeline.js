// What every page with a timeline has.

import "./workbench/drafts.js";
import "./workbench/live.js";
import "./workbench/pins.js";
import "./workbench/selection.js";

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-edit-arguments]")) return;
  const editor = target.form.elements.arguments;
  target.hidden = target.form.querySelector("[data-proposed]").hidden = true;
  editor.hidden = editor.disabled = false;
  editor.focus();
});

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.draftCall) return;
  const calls = target.form.elements.calls;
  calls.value = `${calls.value.trim()}\n${target.dataset.draftCall}`.trim();
  calls.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox]), textarea, select") || event.altKey || event.metaKey || event.ctrlKey) return;
  document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
});

// Findings are fetched when the loop rests. An audience takes its time, so as not to ask all at once.
const AUDIENCE_SPREAD_MS = 5000;
const pins = document.getElementById("pins");
const steps = document.getElementById("steps");
const shownSteps = () => `${steps.childElementCount} to ${steps.lastElementChild?.dataset.seq}`;
let pinnedAt = shownSteps();
let wasPaused = false;
new MutationObserver(() => {
  const next = document.getElementById("next");
  const isTyping = document.activeElement.matches("input:not([type=checkbox]), textarea") && document.activeElement.value;
  if (next && !wasPaused && !isTyping) next.focus({ preventScroll: true });
  wasPaused = Boolean(next);
  if (document.querySelector("#status .app") || pinnedAt === shownSteps()) return;
  pinnedAt = shownSteps();
  setTimeout(() => pins.dispatchEvent(new Event("stale")), "audience" in pins.dataset ? Math.random() * AUDIENCE_SPREAD_MS : 0);
}).observe(document.getElementById("main"), { childList: true, subtree: true, characterData: true });
