// Choosing a step, by pointer, key or link, and loading it into the inspector.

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
  history.replaceState(null, "", row ? `?step=${row.dataset.seq}` : location.pathname);
  if (!row) return;
  for (const related of steps.querySelectorAll(`[data-call="${row.dataset.call}"]`)) related.classList.add("related");
  row.classList.add("selected");
  row.ariaCurrent = "step";
}

function select(row, wantedTab) {
  if (!row?.dataset.seq || row.hidden) return;
  mark(row);
  row.scrollIntoView({ block: "nearest" });
  const tab = wantedTab ?? inspector.querySelector(".tabs [aria-current]")?.id.replace("tab-", "") ?? "";
  htmx.ajax("GET", `${sessionUrl}steps/${row.dataset.seq}/?tab=${tab}`, { source: inspector, target: inspector });
}

function close() {
  selected?.querySelector(".seq").focus();
  mark(null);
  inspector.innerHTML = intro;
}

steps.addEventListener("click", (event) => {
  if (event.target.closest(".prose a, summary, button") || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  select(event.target.closest(".step"));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-step]");
  const row = document.getElementById(`step-${link?.dataset.step}`);
  if (row) {
    event.preventDefault();
    row.dispatchEvent(new Event("wanted", { bubbles: true }));
    select(row, link.dataset.tab);
  }
  if (event.target.closest("[data-close-inspector]")) close();
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select") || event.altKey || event.metaKey || event.ctrlKey) return;
  if (event.key === "Escape" && selected) close();
  const isUp = event.key === "ArrowUp";
  if ((!isUp && event.key !== "ArrowDown") || inspector.contains(event.target)) return;
  event.preventDefault();
  const next = isUp ? selected?.previousElementSibling : selected?.nextElementSibling;
  select(selected ? next : isUp ? steps.lastElementChild : steps.querySelector(".step"));
  selected?.querySelector(".seq").focus({ preventScroll: true });
});

select(document.getElementById(`step-${new URLSearchParams(location.search).get("step")}`));
