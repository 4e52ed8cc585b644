// The panel "Rerun from here". What is typed in it stays until it is opened at another step.

const panel = document.getElementById("rerun");
const sessionUrl = document.getElementById("main").dataset.url;

async function open({ rerun: seq, finding = "" }) {
  const url = `${sessionUrl}steps/${seq}/rerun/?${new URLSearchParams({ finding })}`;
  if (panel.dataset.url !== url) {
    panel.replaceChildren();
    await htmx.ajax("GET", url, { source: panel, target: panel });
    panel.dataset.url = panel.firstElementChild ? url : "";
  }
  if (panel.firstElementChild && !panel.open) panel.showModal();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-rerun]");
  if (button) open(button.dataset);
  if (target.closest("[data-close-rerun]")) panel.close();
});

// The page's shortcuts approve calls and give verdicts, so they must hear no key while the panel is open.
window.addEventListener(
  "keydown",
  (event) => {
    if (!panel?.open) return;
    event.stopPropagation();
    if (event.key === "Enter" && event.target.matches("input")) {
      event.preventDefault();
      if (event.target.name === "fork-repeat") document.getElementById("repeat").click();
    }
  },
  { capture: true },
);
