import { codeEditor } from "./code-editor.js";
import { parameterNames } from "./parameters.js";
import "./policy.js";

const form = document.getElementById("tool-form");
const status = document.getElementById("source-status");
const checkSource = () => status.dispatchEvent(new Event("edited"));
const source = codeEditor(form.elements["python-source"], checkSource);

const markFault = () => source.markLineNamedIn(status.textContent);
status.addEventListener("swapped", markFault);
markFault();

let starter = "";

function showKind(kind) {
  // Starter code that was never touched is nobody's work, so saving must not warn of losing it.
  if (source.value === starter) source.value = "";
  for (const section of form.querySelectorAll("[data-kind]")) section.hidden = section.dataset.kind !== kind;
  if (kind === "python" && !source.value.trim()) {
    const name = document.getElementById("id_name").value.trim().replaceAll("-", "_") || "my_tool";
    const { required, optional } = parameterNames();
    const signature = [...required, ...optional.map((each) => `${each}=None`)].join(", ");
    source.value = starter = `def ${name}(${signature}):\n    return {"ok": True}\n`;
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "kind") showKind(target.value);
  if (target.name === "http-method") {
    form.elements.effect.value = ["GET", "HEAD"].includes(target.value) ? "read" : "write";
    form.elements.confirm.checked = form.elements.effect.value === "write";
    if (target.value === "PATCH") form.elements["http-omit_defaults"].checked = true;
  }
  if (target.name === "name" && form.elements.kind.value === "python") checkSource();
});
