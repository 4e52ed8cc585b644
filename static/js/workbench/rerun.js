// The panel "Rerun from here". The tab remembers what was typed at each step, since one fix is tried after another.

const panel = document.getElementById("rerun");
const sessionUrl = document.getElementById("main").dataset.url;

let opened = null;
const draftKey = () => `rerun ${sessionUrl} ${opened.rerun}`;
// What was typed while sensitive values were revealed must not outlast the page.
const inMemory = {};
const drafts = () => (panel.querySelector("[data-revealed]") ? inMemory : sessionStorage);
const draft = () => JSON.parse(drafts()[draftKey()] ?? "{}");
const currentValue = (field) => (field.type === "checkbox" ? field.checked : field.value);

function remember(field) {
  drafts()[draftKey()] = JSON.stringify({ ...draft(), [field.name]: currentValue(field) });
}

function restore() {
  for (const [name, value] of Object.entries(draft())) {
    const field = panel.querySelector("form").elements[name];
    const isGone = !field || (field.options && ![...field.options].some((option) => option.value === value));
    if (isGone || currentValue(field) === value) continue;
    field[field.type === "checkbox" ? "checked" : "value"] = value;
    field.closest?.("details")?.toggleAttribute("open", true);
    document.getElementById("draft").hidden = false;
  }
}

async function open({ rerun, finding = "" }) {
  const shown = panel.firstElementChild;
  await htmx.ajax("GET", `${sessionUrl}steps/${rerun}/rerun/?${new URLSearchParams({ finding })}`, {
    source: panel,
    target: panel,
  });
  if (panel.firstElementChild === shown) return panel.close();
  opened = { rerun, finding };
  restore();
  if (!document.getElementById("draft").hidden) document.getElementById("forecast")?.dispatchEvent(new Event("stale"));
  if (!panel.open) panel.showModal();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-rerun]");
  if (button) open(button.dataset);
  if (target.closest("[data-close-rerun]")) panel.close();
  if (target.closest("[data-forget-draft]")) {
    delete drafts()[draftKey()];
    open(opened);
  }
});

panel?.addEventListener("input", ({ target }) => {
  remember(target);
  if (target.name !== "fork-current_tools") return;
  // The descriptions that are shown are those that will be sent.
  for (const field of panel.querySelectorAll("[data-current]")) {
    const [from, to] = target.checked
      ? [field.defaultValue, field.dataset.current]
      : [field.dataset.current, field.defaultValue];
    if (field.value !== from) continue;
    field.value = to;
    remember(field);
  }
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
