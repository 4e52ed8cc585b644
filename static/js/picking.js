// Ticking tools in the list. "On every page" means all of them, so it goes with the ticks and they go with it.
function count(form) {
  const ticked = form.querySelectorAll('[name="tool"]:checked').length;
  return form.elements.matching?.checked ? Number(form.elements.matching.dataset.count) : ticked;
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.id !== "results") return;
  const { matching } = target.form.elements;
  const boxes = [...target.form.querySelectorAll('[name="tool"]')];
  if (target === matching && matching.checked) for (const box of boxes) box.checked = true;
  const areAllTicked = boxes.every((box) => box.checked);
  target.form.querySelector("[data-tick-all]").checked = areAllTicked;
  if (matching && !areAllTicked) matching.checked = false;
});

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.id !== "delete-ticked") return;
  const { form } = ctx.sourceElement;
  const warning = form.querySelector("[data-in-trial]:checked") ? " A trial will not run until you edit its set-up." : "";
  ctx.request.body.set("count", count(form));
  ctx.confirm = `Delete ${count(form).toLocaleString("en")} tool${count(form) === 1 ? "" : "s"}?${warning}`;
});
