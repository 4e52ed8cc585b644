// Choosing a step, by pointer, key or link, and loading it into the inspector.

import { lastSeq, reach, rowOf } from "./gaps.js";
import { linkedSeq, opensAtTheEnd, stayAt, topRow } from "./live.js";
import { placeLeft } from "./place.js";

const steps = document.getElementById("steps");
const inspector = document.getElementById("inspector");
const intro = inspector.innerHTML;
const sessionUrl = document.getElementById("main").dataset.url;

let selected = null;

function mark(row) {
  for (const marked of document.querySelectorAll(".step:is(.selected, .related)")) {
    marked.classList.remove("selected", "related");
    marked.removeAttribute("aria-current");
  }
  selected = row;
  const address = new URL(location);
  if (row) address.searchParams.set("step", row.dataset.seq);
  else address.searchParams.delete("step");
  history.replaceState(null, "", address);
  if (!row) return;
  for (const related of steps.querySelectorAll(`[data-call="${row.dataset.call}"]`)) related.classList.add("related");
  row.classList.add("selected");
  row.ariaCurrent = "step";
  steps.dispatchEvent(new Event("step-selected"));
}

function load(wantedTab) {
  const tab = wantedTab ?? inspector.querySelector(".tabs [aria-current]")?.id.replace("tab-", "") ?? "";
  return htmx.ajax("GET", `${sessionUrl}steps/${selected.dataset.seq}/?tab=${tab}`, {
    source: inspector,
    target: inspector,
  });
}

async function select(row, wantedTab, scrolls = true) {
  if (!row?.dataset.seq || row.hidden) return;
  mark(row);
  if (scrolls) row.scrollIntoView({ block: "nearest" });
  await load(wantedTab);
  if (scrolls && row === selected) stayAt(row);
}

async function move(isEarlier) {
  const edge = isEarlier ? lastSeq() : Number(topRow()?.dataset.seq);
  select(await reach(selected ? Number(selected.dataset.seq) + (isEarlier ? -1 : 1) : edge));
}

// Unlike the arrows, it also goes to a step that the replay has not come to.
export async function goTo(seq, wantedTab) {
  const row = await reach(seq);
  row?.dispatchEvent(new Event("wanted", { bubbles: true }));
  select(row, wantedTab);
}

export async function goToProblem(side) {
  const from = selected?.dataset.seq ?? (side === "after" ? 0 : lastSeq() + 1);
  const toast = document.getElementById("toast");
  const response = await fetch(`${sessionUrl}problem/?${side}=${from}`, { headers: { "HX-Request": "true" } }).catch(
    () => null,
  );
  const isRefusal = response?.headers.get("content-type").startsWith("text/plain");
  toast.textContent = response?.ok
    ? ""
    : isRefusal
      ? await response.text()
      : "The session cannot be reached. Reload the page.";
  if (response?.ok) await goTo((await response.json()).seq);
}

// A step that was selected while its round was under way gains a response, a verdict or a result.
const panelOf = () => inspector.querySelector("[data-known-until]");
function refresh() {
  const isBehind = Number(panelOf()?.dataset.knownUntil) < lastSeq();
  if (!isBehind || inspector.matches(".htmx-request") || panelOf().dataset.shows !== selected?.dataset.seq) return;
  if (!document.activeElement.matches("#inspector :is(textarea, select)")) load();
}
for (const part of [steps, inspector]) part.addEventListener("swapped", () => setTimeout(refresh));
inspector.addEventListener("focusout", () => setTimeout(refresh, 500));
// So does one whose values have just been masked.
const masking = document.getElementById("masking");
let maskStamp = masking.firstElementChild?.dataset.masked;
masking.addEventListener("swapped", () => {
  const before = maskStamp;
  maskStamp = masking.firstElementChild?.dataset.masked;
  if (selected && maskStamp !== before) load();
});

function close() {
  selected?.querySelector(".seq").focus();
  mark(null);
  inspector.innerHTML = intro;
}

steps.addEventListener("click", (event) => {
  if (event.target.closest(".prose a, .pin a, summary, button") || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  select(event.target.closest(".step"));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-step]");
  if (link) {
    event.preventDefault();
    goTo(Number(link.dataset.step), link.dataset.tab);
  }
  if (event.target.closest("[data-close-inspector]")) close();
  const { move: way, problem } = event.target.closest("[data-move], [data-problem]")?.dataset ?? {};
  if (way) move(way === "previous");
  if (problem) goToProblem(problem);
});

document.addEventListener("keydown", async (event) => {
  if (event.target.matches("input, textarea, select") || event.altKey || event.metaKey || event.ctrlKey) return;
  if (event.key === "Escape" && selected) close();
  if (event.key.toLowerCase() === "p") goToProblem(event.shiftKey ? "before" : "after");
  const isUp = event.key === "ArrowUp";
  if ((!isUp && event.key !== "ArrowDown") || inspector.contains(event.target)) return;
  event.preventDefault();
  await move(isUp);
  selected?.querySelector(".seq").focus({ preventScroll: true });
});

select(rowOf(linkedSeq), undefined, !opensAtTheEnd && !placeLeft);
