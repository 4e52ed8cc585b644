// Keeps a slip of the hand from losing an edit or doing a thing twice.

const versionOf = (form) => form?.querySelector('[name="saved_version"]');

document.addEventListener("input", ({ target }) =>
  versionOf(target.closest("form"))?.toggleAttribute("data-unsaved", true),
);
document.addEventListener("submit", ({ target }) => versionOf(target)?.removeAttribute("data-unsaved"), {
  capture: true,
});
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.matches("[hx-confirm]")) versionOf(ctx.sourceElement.form)?.removeAttribute("data-unsaved");
});
window.addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-unsaved]")) event.preventDefault();
});

// A double click is one press. Only stepping is meant to be clicked through quickly.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button:not(#next)");
    const sends = button?.matches("[hx-post]") || (button?.type === "submit" && button.form);
    if (event.detail < 2 || !sends) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
