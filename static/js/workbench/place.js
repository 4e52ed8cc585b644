// Revealing or masking values reloads the page. This brings the reader back to where they were.

import { reach } from "./gaps.js";
import { scroller, stayAt, topRow } from "./live.js";

const position = document.getElementById("position");

export const placeLeft = history.state;

document.getElementById("masking").addEventListener("htmx:before:request", () => {
  const row = topRow();
  const replayAt = position && position.value !== position.max ? position.valueAsNumber : null;
  history.replaceState({ seq: Number(row?.dataset.seq), top: row?.getBoundingClientRect().top, replayAt }, "");
});

// By then the player has started.
document.addEventListener("DOMContentLoaded", async () => {
  if (!placeLeft) return;
  history.replaceState(null, "");
  if (placeLeft.replayAt !== null) {
    position.value = placeLeft.replayAt;
    position.dispatchEvent(new Event("input"));
    await reach(placeLeft.replayAt);
  }
  const row = await reach(placeLeft.seq);
  if (!row) return;
  stayAt(row);
  scroller.scrollTop += row.getBoundingClientRect().top - placeLeft.top;
});
