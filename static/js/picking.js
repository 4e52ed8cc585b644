// Ticking rows in a list. The box named "matching" means those of every page, so it goes with the ticks and they go with it.
const boxesOf = (form) => [...form.elements].filter((box) => box.name === form.dataset.picks);

function count(form) {
  const { matching } = form.elements;
  return matching?.checked ? Number(matching.dataset.count) : boxesOf(form).filter((box) => box.checked).length;
}

document.addEventListener("change", ({ target }) => {
  if (!target.form?.dataset.picks) return;
  const { matching } = target.form.elements;
  const boxes = boxesOf(target.form);
  if (target === matching && matching.checked) for (const box of boxes) box.checked = true;
  const areAllTicked = boxes.every((box) => box.checked);
  const all = target.form.querySelector("[data-tick-all]");
  if (all !== matching) all.checked = areAllTicked;
  if (matching && !areAllTicked) matching.checked = false;
  if (target.form.elements.ticks)
    target.form.elements.ticks.value = `${count(target.form).toLocaleString("en")} ticked`;
});

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.id !== "delete-selected") return;
  const { form } = ctx.sourceElement;
  const warning = form.querySelector("[data-in-trial]:checked")
    ? "A trial will not run until you edit its set-up."
    : ctx.sourceElement.dataset.warning;
  ctx.request.body.set("count", count(form));
  const question = `Delete ${count(form).toLocaleString("en")} ${form.dataset.picks}${count(form) === 1 ? "" : "s"}?`;
  ctx.confirm = warning ? `${question} ${warning}` : question;
});

// After Back, the browser puts the ticks back without an event.
window.addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[data-picks]"))
    boxesOf(form)
      .find((box) => box.checked)
      ?.dispatchEvent(new Event("change", { bubbles: true }));
});
