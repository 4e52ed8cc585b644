import "./workbench/composer.js";
import "./workbench/tabs.js";

const title = document.getElementById("title");
const rename = document.getElementById("rename");

new MutationObserver(() => (document.title = `${title.textContent} · Tool Playground`)).observe(title, { childList: true });

rename?.closest("details").addEventListener("toggle", ({ target }) => {
  if (target.open) rename.elements.title.value = title.textContent;
});
rename?.addEventListener("htmx:after:request", ({ detail }) => {
  if (detail.ctx.response.status !== 204) return;
  title.textContent = rename.elements.title.value;
  rename.closest("details").open = false;
});

document.getElementById("toggle-setup").addEventListener("click", ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
});

// A fault is for one call, so the choice is put back once it has struck.
new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  if (added.some((row) => row.querySelector?.("[data-injected]"))) document.getElementById("id_fault").value = "";
}).observe(document.getElementById("steps"), { childList: true });
