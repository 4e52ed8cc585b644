// The part of the tool editor that every tool has.
import "./rows.js";

const form = document.getElementById("tool-form");

form.addEventListener("change", ({ target }) => {
  if (target.name === "effect") form.elements.confirm.checked = target.value === "write";
});

document.querySelector('[aria-invalid="true"]')?.focus();
