// A clicker sends Page Down and Page Up, or the arrows. Forward shows the next step or, in step mode, runs it.

import { lastSeq, reach, rowOf } from "./workbench/gaps.js";

const FORWARD = ["PageDown", "ArrowRight", "ArrowDown", " "];
const BACK = ["PageUp", "ArrowLeft", "ArrowUp"];

const steps = document.getElementById("steps");

// Null at the end, where new steps are shown as they come.
let heldAt = null;

async function goTo(wanted) {
  const seq = Math.min(Math.max(wanted, 1), lastSeq());
  if (!(await reach(seq))) return;
  heldAt = seq < lastSeq() ? seq : null;
  show();
}

function show() {
  const seq = heldAt ?? lastSeq();
  const current = rowOf(seq);
  for (const item of steps.children) {
    item.hidden = Number(item.dataset.seq ?? item.dataset.first) > seq;
    item.classList.toggle("current", item === current);
  }
  (heldAt ? current : document.getElementById("tail"))?.scrollIntoView({ block: "nearest" });
  const stage = current?.matches(".is-model_response") ? current.previousElementSibling : current;
  for (const box of document.querySelectorAll("#loop li")) {
    const isLit = box.dataset.kinds.split(" ").some((kind) => stage?.classList.contains(`is-${kind}`));
    box.ariaCurrent = isLit ? "step" : null;
  }
}

document.addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    if (target.matches("textarea") || (key === " " && target.matches("button"))) return;
    // The audience is not shown findings, so there is no next problem to go to.
    if (key.toLowerCase() === "p") return event.stopPropagation();
    if (FORWARD.includes(key) && !heldAt) document.getElementById("next")?.click();
    else if (FORWARD.includes(key)) goTo(heldAt + 1);
    else if (BACK.includes(key)) goTo((heldAt ?? lastSeq()) - 1);
    else if (key === "Home" || key === "End") goTo(key === "Home" ? 1 : Infinity);
    else return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

steps.addEventListener("swapped", show);
show();
