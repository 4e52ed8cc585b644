// A clicker sends Page Down and Page Up, or the arrows. Forward shows the next step or, in step mode, runs it.

const FORWARD = ["PageDown", "ArrowRight", "ArrowDown", " "];
const BACK = ["PageUp", "ArrowLeft", "ArrowUp"];

const steps = document.getElementById("steps");
const rows = () => [...steps.querySelectorAll(":scope > .step")];
const countShown = () => rows().findLastIndex((row) => !row.hidden) + 1;

let heldAt = null;

function show(wanted) {
  const all = rows();
  const count = Math.min(Math.max(wanted, 1), all.length);
  heldAt = count < all.length ? count : null;
  all.forEach((row, index) => {
    row.hidden = index >= count;
    row.classList.toggle("current", index === count - 1);
  });
  const current = all[count - 1];
  (heldAt ? current : document.getElementById("tail")).scrollIntoView({ block: "nearest" });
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
    if (FORWARD.includes(key) && !heldAt) document.getElementById("next")?.click();
    else if (FORWARD.includes(key)) show(countShown() + 1);
    else if (BACK.includes(key)) show(countShown() - 1);
    else if (key === "Home" || key === "End") show(key === "Home" ? 1 : Infinity);
    else return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

new MutationObserver(() => show(heldAt ?? Infinity)).observe(steps, { childList: true });
show(Infinity);
