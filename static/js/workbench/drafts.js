// What is typed in the inspector, or in a card that waits for a person, outlives a look elsewhere and a reload.
const places = ["inspector", "tail"].map((id) => document.getElementById(id));
const restored = new WeakSet();
const keyOf = (form) => `draft:${form.getAttribute("hx-post")}`;
const draftOf = (form) => JSON.parse(sessionStorage.getItem(keyOf(form))) ?? {};

export const forgetDraft = (form) => sessionStorage.removeItem(keyOf(form));

// An approval's arguments are sent only while they are being edited.
export function setEditing(form, isEditing) {
  const editor = form.elements.arguments;
  editor.hidden = editor.disabled = form.querySelector("[data-cancel-edit]").hidden = !isEditing;
  form.querySelector("[data-edit-arguments]").hidden = form.querySelector("[data-proposed]").hidden = isEditing;
}

function restore() {
  for (const form of places.flatMap((place) => [...place.querySelectorAll("form")])) {
    if (restored.has(form)) continue;
    restored.add(form);
    for (const [name, text] of Object.entries(draftOf(form))) {
      if (!form.elements[name]) continue;
      form.elements[name].value = text;
      if (name === "arguments") setEditing(form, true);
      form.closest("details")?.toggleAttribute("open", true);
    }
  }
}

for (const place of places) {
  place.addEventListener("input", ({ target }) => {
    if (!target.matches("form textarea")) return;
    sessionStorage.setItem(
      keyOf(target.form),
      JSON.stringify({ ...draftOf(target.form), [target.name]: target.value }),
    );
  });
  place.addEventListener("swapped", restore);
}
// The socket can take a card away before its own request is answered, so this listens on the document.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.response.status < 400) forgetDraft(ctx.sourceElement);
});
restore();
