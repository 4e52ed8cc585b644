// The form is replaced after a failed save, so everything here listens on the document.

const field = (name) => document.getElementById(`id_${name}`);
const listModels = () => document.getElementById("list-models").click();

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.useVariable) return;
  field("key_env").value = target.dataset.useVariable;
  field("api_key").value = "";
  document.getElementById("key-options").open = true;
  listModels();
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "available-models" && target.value) field("model").value = target.value;
  if (target === field("api_key") && target.value && field("base_url").value && !field("model").value) listModels();
});

document.addEventListener("htmx:after:swap", () => {
  const [, only, second] = document.getElementById("available-models")?.options ?? [];
  if (only && !second && !field("model").value) {
    only.selected = true;
    field("model").value = only.value;
    document.getElementById("test-problem").textContent = "";
  }
});
