// A guest who follows the host sees the step that is on the screen.

import { lastSeq, reach, rowOf } from "../workbench/gaps.js";
import { followLatest, stayAt } from "../workbench/live.js";
import { goTo } from "../workbench/selection.js";
import { atLoad, onStep } from "./state.js";

// While the host clicks through the steps, a room need not fetch the details of each.
const SETTLE_MS = 250;

const inspector = document.getElementById("inspector");
let settling;
// Null while the screen is at the latest step.
let heldAt = Number(atLoad.step) || null;

function mark() {
  document.querySelector(".step.on-screen")?.classList.remove("on-screen");
  rowOf(heldAt ?? lastSeq())?.classList.add("on-screen");
}

async function show(seq) {
  heldAt = seq;
  clearTimeout(settling);
  const row = await reach(heldAt ?? lastSeq());
  mark();
  if (!row || document.querySelector("dialog[open]")) return;
  if (heldAt) stayAt(row);
  else followLatest();
  // On a phone, details take the steps' room, so they come only once the guest has opened them.
  if (inspector.checkVisibility()) settling = setTimeout(goTo, SETTLE_MS, Number(row.dataset.seq));
}

onStep(show);
document.getElementById("steps").addEventListener("swapped", mark);
if (heldAt) show(heldAt);
else mark();
