// What every page with a timeline has.

import "./workbench/live.js";
import "./workbench/selection.js";

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-edit-arguments]")) return;
  const editor = target.form.elements.arguments;
  target.hidden = target.form.querySelector("[data-proposed]").hidden = true;
  editor.hidden = editor.disabled = false;
  editor.focus();
});
