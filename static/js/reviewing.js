// Going through sessions by keyboard. The evidence at the chosen step is unfolded, so that a key is all it takes.
const steps = document.getElementById("steps");

function unfoldEvidence() {
  for (const pin of steps.querySelectorAll(".selected .pin.problem:not([data-was-opened])")) {
    pin.open = true;
    pin.dataset.wasOpened = "";
    pin.scrollIntoView({ block: "nearest" });
  }
}
for (const change of ["step-selected", "pins-placed"]) steps.addEventListener(change, unfoldEvidence);

// Leaving the page would cancel a verdict that is still on its way, so each key waits for the one before.
let pressed = Promise.resolve();
function press(control) {
  const isSent = control?.hasAttribute("hx-post");
  const answered = new Promise((resolve) =>
    isSent ? control.addEventListener("htmx:finally:request", resolve, { once: true }) : resolve(),
  );
  control?.click();
  return answered;
}

document.addEventListener("keydown", (event) => {
  if (
    event.target.matches("input:not([type=range]), textarea, select") ||
    event.altKey ||
    event.metaKey ||
    event.ctrlKey ||
    event.repeat
  )
    return;
  const key = event.key.toLowerCase();
  const wanted =
    key === "d" ? "#steps .selected .pin.problem [data-dismiss]" : `#queue [aria-keyshortcuts="${CSS.escape(key)}"]`;
  if (document.querySelector(wanted)) pressed = pressed.then(() => press(document.querySelector(wanted)));
});
