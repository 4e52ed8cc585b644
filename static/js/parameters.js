// Keeps the parameter rows and the JSON Schema in step. The server converts; this says which side leads.

import { codeEditor } from "./code-editor.js";

const rows = document.getElementById("parameter-rows");
const status = document.getElementById("schema-status");
const edited = document.getElementById("id_parameters-edited");
const json = codeEditor(document.getElementById("id_parameters-schema"), () => noteEdit("json"));

const control = (row, name) => row.querySelector(`[name="rows-${row.dataset.index}-${name}"]`);

function noteEdit(side) {
  edited.value = side;
  // Stale rows would undo the JSON's changes if they could be edited.
  rows.inert = side === "json";
  status.dispatchEvent(new Event("htmx:abort"));
  status.dispatchEvent(new Event("edited"));
}

function showStatus() {
  const synced = status.querySelector("[data-synced]");
  if (synced?.dataset.synced === "rows" && edited.value === "rows") json.value = synced.textContent;
  if (synced) rows.inert = false;
  json.markLineNamedIn(synced ? "" : status.textContent);
}

status.addEventListener("swapped", showStatus);
showStatus();
// A refused save comes back with the rows as they were typed. Only once the page has loaded does htmx listen.
document.addEventListener("DOMContentLoaded", () => edited.value === "json" && noteEdit("json"));

rows.addEventListener("input", ({ target }) => {
  const row = target.closest("[data-row]");
  row.dataset.type = control(row, "type").value;
  const folded = [...row.querySelector("details").querySelectorAll("input")];
  const set = folded.filter((input) => (input.type === "checkbox" ? input.checked : input.value));
  row.querySelector("[data-summary]").textContent = set
    .map((input) => input.labels[0].textContent.toLowerCase())
    .join(", ");
  noteEdit("rows");
});

rows.addEventListener("row-added", ({ target: row, detail: button }) => {
  row.dataset.role = control(row, "role").value = button.dataset.add;
  control(row, "parent").value = button.closest("[data-row]")?.dataset.index ?? "";
  if (button.dataset.add === "definition") control(row, "type").value = "object";
});

// A shared type can be chosen as soon as it has a name.
rows.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".field-type select")) return;
  for (const row of rows.querySelectorAll('[data-role="definition"]:not([hidden])')) {
    const name = control(row, "name").value.trim();
    const escaped = name.replaceAll("~", "~0").replaceAll("/", "~1");
    const ref = `#/${rows.firstElementChild.dataset.definitionsKey}/${escaped}`;
    const isListed = [...target.options].some((option) => option.value === ref);
    if (name && !isListed) target.add(new Option(`→ ${name}`, ref), target.length - 1);
  }
});

export function parameterNames() {
  const names = { required: [], optional: [] };
  for (const row of rows.querySelectorAll(':scope > div > [data-list] > [data-role="property"]:not([hidden])')) {
    const name = control(row, "name").value.trim();
    if (name) names[control(row, "required").checked ? "required" : "optional"].push(name);
  }
  return names;
}
