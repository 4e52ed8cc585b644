// What is typed in the inspector is still there after a look at another step or tab.

const inspector = document.getElementById("inspector");
const drafts = new Map();
const addressOf = (form) => form.getAttribute("hx-post");

inspector.addEventListener("input", ({ target }) => {
  if (!target.matches("form textarea")) return;
  const address = addressOf(target.form);
  drafts.set(address, { ...drafts.get(address), [target.name]: target.value });
});

inspector.addEventListener("htmx:after:request", ({ target, detail: { ctx } }) => {
  if (ctx.response.status < 400) drafts.delete(addressOf(target));
});

new MutationObserver(() => {
  for (const form of inspector.querySelectorAll("details > form")) {
    for (const [name, text] of Object.entries(drafts.get(addressOf(form)) ?? {})) {
      form.elements[name].value = text;
      form.parentElement.open = true;
    }
  }
}).observe(inspector, { childList: true });
