// A clicker sends Page Down and Page Up, or the arrows. Forward shows the next step or, in step mode, runs it.

import { lastSeq, reach, rowOf } from "../workbench/gaps.js";
import { stayAt } from "../workbench/live.js";
import { atLoad, onStep } from "./state.js";

const FORWARD = ["PageDown", "ArrowRight", "ArrowDown", " "];
const BACK = ["PageUp", "ArrowLeft", "ArrowUp"];
// For this long after a move, news of a step is the echo of an earlier one.
const ECHO_MS = 2000;

const steps = document.getElementById("steps");
const details = document.getElementById("details");
const toggle = document.getElementById("show-details");
const heldStep = document.getElementById("held-step");
const sessionUrl = document.getElementById("main").dataset.url;

// Null at the end, where new steps are shown as they come.
let heldAt = null;
let movedAt = -Infinity;
let detailed = null;

async function goTo(wanted) {
  const seq = Math.min(Math.max(wanted, 1), lastSeq());
  if (!(await reach(seq))) return;
  heldAt = seq < lastSeq() ? seq : null;
  show();
}

async function move(wanted) {
  movedAt = performance.now();
  await goTo(wanted);
  if (!heldStep) return;
  heldStep.elements.step.value = heldAt ?? "";
  heldStep.dispatchEvent(new Event("moved"));
}

function show() {
  const seq = heldAt ?? lastSeq();
  const current = rowOf(seq);
  for (const item of steps.children) {
    item.hidden = Number(item.dataset.seq ?? item.dataset.first) > seq;
    item.classList.toggle("current", item === current);
  }
  if (heldAt && current) stayAt(current);
  else document.getElementById("tail").scrollIntoView({ block: "nearest" });
  const stage = current?.matches(".is-model_response") ? current.previousElementSibling : current;
  for (const box of document.querySelectorAll("#loop li")) {
    const isLit = box.dataset.kinds.split(" ").some((kind) => stage?.classList.contains(`is-${kind}`));
    box.ariaCurrent = isLit ? "step" : null;
  }
  loadDetails(seq);
}

// Also when values have just been masked, since the details may hold them.
function loadDetails(seq) {
  const wanted = `${seq} ${document.querySelector("[data-masked]")?.dataset.masked}`;
  if (toggle.ariaPressed !== "true" || !seq || wanted === detailed) return;
  detailed = wanted;
  htmx.ajax("GET", `${sessionUrl}steps/${seq}/large/`, { source: details, target: details });
}

function showDetails(isShown) {
  toggle.ariaPressed = String(isShown);
  sessionStorage.setItem("projector-details", isShown ? "shown" : "");
  show();
}

toggle.addEventListener("click", () => {
  showDetails(toggle.ariaPressed !== "true");
  // Or the space bar would press it again.
  toggle.blur();
});
details.addEventListener("swapped", () => {
  details.scrollTop = 0;
  const mark = details.querySelector("mark");
  mark?.scrollIntoView({ block: mark.matches(".new") ? "start" : "nearest" });
});

document.addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    if (target.matches("textarea") || (key === " " && target.matches("button"))) return;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    // The audience is not shown findings, so there is no next problem to go to.
    if (key.toLowerCase() === "p") return event.stopPropagation();
    if (key.toLowerCase() === "d") toggle.click();
    else if (FORWARD.includes(key) && !heldAt) document.getElementById("next")?.click();
    else if (FORWARD.includes(key)) move(heldAt + 1);
    else if (BACK.includes(key)) move((heldAt ?? lastSeq()) - 1);
    else if (key === "Home" || key === "End") move(key === "Home" ? 1 : Infinity);
    else return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
steps.addEventListener(
  "click",
  (event) => {
    const row = event.target.closest(".step");
    if (!row) return;
    event.preventDefault();
    event.stopPropagation();
    move(Number(row.dataset.seq));
  },
  { capture: true },
);

for (const part of [steps, document.getElementById("masking")]) part.addEventListener("swapped", show);
onStep((seq) => performance.now() - movedAt > ECHO_MS && goTo(seq ?? Infinity));
showDetails(Boolean(sessionStorage.getItem("projector-details")));
if (atLoad.step) goTo(Number(atLoad.step));
