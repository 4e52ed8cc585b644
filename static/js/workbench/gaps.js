// A long session's page holds only some of its steps. This fetches the others into their gaps.

const steps = document.getElementById("steps");
const sessionUrl = document.getElementById("main").dataset.url;

export const lastSeq = () => Number(steps.lastElementChild?.dataset.seq ?? 0);
export const rowOf = (seq) => document.getElementById(`step-${seq}`);

async function fill(seq) {
  const gap = [...steps.querySelectorAll(".gap")].find(
    ({ dataset }) => Number(dataset.first) <= seq && seq <= Number(dataset.last),
  );
  if (!gap) return;
  const query = new URLSearchParams({ first: gap.dataset.first, last: gap.dataset.last, at: seq });
  await htmx.ajax("GET", `${sessionUrl}steps/?${query}`, { source: gap, target: gap, swap: "outerHTML" });
}

let filling = Promise.resolve();
let wanted = null;

// Gives a step's row. One gap is filled at a time, and of the steps that were asked for meanwhile, only the last.
export async function reach(seq) {
  wanted = seq;
  if (!rowOf(seq)) {
    filling = filling.then(() => wanted === seq && fill(seq)).catch(() => {});
    await filling;
  }
  return wanted === seq ? rowOf(seq) : null;
}

steps.addEventListener("missing", ({ detail: seq }) => reach(seq));

steps.addEventListener("click", async ({ target }) => {
  if (!target.dataset.fill) return;
  const gap = target.closest(".gap");
  // The row that the new ones grow from stays where the reader has it.
  const anchor = target.dataset.fill === gap.dataset.last ? gap.nextElementSibling : gap.previousElementSibling;
  const top = anchor?.getBoundingClientRect().top;
  const row = await reach(Number(target.dataset.fill));
  if (anchor) document.getElementById("scroller").scrollTop += anchor.getBoundingClientRect().top - top;
  row?.querySelector(".seq").focus();
});
