// A guest who follows the host sees the step that is on the screen.

import { lastSeq, reach } from "../workbench/gaps.js";
import { followLatest, stayAt } from "../workbench/live.js";
import { goTo } from "../workbench/selection.js";
import { atLoad, onStep } from "./state.js";

// While the host clicks through the steps, a room need not fetch the details of each.
const SETTLE_MS = 250;

const inspector = document.getElementById("inspector");
let settling;

async function show(heldAt) {
  clearTimeout(settling);
  const row = await reach(heldAt ?? lastSeq());
  if (!row) return;
  document.querySelector(".step.on-screen")?.classList.remove("on-screen");
  row.classList.toggle("on-screen", heldAt !== null);
  if (document.querySelector("dialog[open]")) return;
  if (heldAt) stayAt(row);
  else followLatest();
  // On a phone, details take the steps' room, so they come only once the guest has opened them.
  if (inspector.checkVisibility()) settling = setTimeout(goTo, SETTLE_MS, Number(row.dataset.seq));
}

onStep(show);
if (atLoad.step) show(Number(atLoad.step));
