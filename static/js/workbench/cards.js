// The cards below the last step, which wait for a person, and where the keyboard is while they come and go.
import { forgetDraft, setEditing } from "./drafts.js";
import { followLatest } from "./live.js";

const EARLY_KEY_MS = 1000;

const tail = document.getElementById("tail");
const shortcut = (key) => document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
const isTextBox = (element) => element.matches("input:not([type=checkbox]), textarea");
let wasPaused = false;
let earlyKey = null;

document.addEventListener("click", ({ target }) => {
  const { form } = target;
  if (target.matches("[data-edit-arguments]")) {
    setEditing(form, true);
    form.elements.arguments.focus();
  } else if (target.matches("[data-cancel-edit]")) {
    form.reset();
    forgetDraft(form);
    setEditing(form, false);
    form.querySelector("[data-notice]").textContent = "";
    form.querySelector("[data-edit-arguments]").focus();
  } else if (target.dataset.draftCall) {
    form.elements.calls.value = `${form.elements.calls.value.trim()}\n${target.dataset.draftCall}`.trim();
    form.elements.calls.dispatchEvent(new Event("input", { bubbles: true }));
    form.elements.calls.focus();
  } else if (target.matches("[data-show-cards]")) {
    followLatest();
    tail.focus({ preventScroll: true });
  }
});

document.addEventListener("keydown", (event) => {
  if (isTextBox(event.target) || event.target.matches("select") || event.altKey || event.metaKey || event.ctrlKey)
    return;
  // A key can be quicker than the pause that it is meant for.
  if (!shortcut(event.key) && event.target === tail) earlyKey = event;
  shortcut(event.key)?.click();
});

// A button that is pressed here is about to go, and would take the keyboard's place in the page with it.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const source = ctx.sourceElement;
  const isStepping = source.id === "composer" && document.getElementById("id_stepping").checked;
  const leaves = source.id === "stop" || document.activeElement.id === "send";
  if (isStepping || (tail.contains(source) && !isTextBox(document.activeElement))) tail.focus({ preventScroll: true });
  else if (leaves)
    (matchMedia("(pointer: fine)").matches ? (document.getElementById("message") ?? tail) : tail).focus();
});

tail.addEventListener("swapped", () => {
  const next = document.getElementById("next");
  const isTyping = isTextBox(document.activeElement) && document.activeElement.value;
  if (next && !wasPaused && !isTyping) {
    next.focus({ preventScroll: true });
    if (earlyKey && performance.now() - earlyKey.timeStamp < EARLY_KEY_MS) shortcut(earlyKey.key)?.click();
    earlyKey = null;
  }
  wasPaused = Boolean(next);
});
