// Adds, removes and moves the rows of a Django formset. Formsets can nest, and so can the rows of one.

function add(button) {
  const formset = button.closest("[data-rows]");
  const prefix = formset.dataset.rows;
  const total = formset.querySelector(`[name="${prefix}-TOTAL_FORMS"]`);
  const index = Number(total.value);
  total.value = index + 1;

  const list = button.parentElement.querySelector(":scope > [data-list]");
  const blank = formset.querySelector(":scope > template").innerHTML;
  list.insertAdjacentHTML("beforeend", blank.replaceAll(`${prefix}-__prefix__`, `${prefix}-${index}`));
  const row = list.lastElementChild;
  row.dataset.index = index;
  row.dispatchEvent(new CustomEvent("row-added", { bubbles: true, detail: button }));
  [...row.querySelectorAll("input, textarea, select")].find((control) => control.checkVisibility())?.focus();
  row.dispatchEvent(new Event("input", { bubbles: true }));
}

function remove(button) {
  const row = button.closest("[data-row]");
  button.previousElementSibling.value = "on";
  row.hidden = true;
  row.parentElement.parentElement.querySelector(":scope > [data-add]").focus();
  row.dispatchEvent(new Event("input", { bubbles: true }));
}

// A row keeps its index, which its fields are named by, and its place is sent in a field of its own.
function move(button) {
  const row = button.closest("[data-row]");
  const list = row.parentElement;
  const shown = [...list.children].filter((each) => !each.hidden);
  const isUp = button.dataset.move === "up";
  const neighbour = shown[shown.indexOf(row) + (isUp ? -1 : 1)];
  if (!neighbour) return;
  // Moving the other row leaves the focus on the button.
  row[isUp ? "after" : "before"](neighbour);
  const positions = [...list.querySelectorAll(".moves > input")].filter(
    (field) => field.closest("[data-list]") === list,
  );
  for (const [position, field] of positions.entries()) field.value = position;
  button.scrollIntoView({ block: "nearest" });
  row.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add]")) add(target);
  if (target.matches("[data-remove]")) remove(target);
  if (target.matches("[data-move]")) move(target);
});
