// The session's title, renamed from its menu.

const title = document.getElementById("title");
const rename = document.getElementById("rename");

export function retitle(text) {
  title.textContent = text;
  title.dispatchEvent(new Event("renamed"));
}

rename?.closest("details").addEventListener("toggle", ({ target }) => {
  if (target.open) rename.elements.title.value = title.textContent;
});
rename?.addEventListener("htmx:after:request", ({ detail }) => {
  if (detail.ctx.response.status !== 204) return;
  retitle(rename.elements.title.value);
  rename.closest("details").open = false;
});
