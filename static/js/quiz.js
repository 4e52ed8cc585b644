// The arrow keys select each option that they pass, and those must not count as wrong answers.
// So an option that they reach is sent only at the next other key, or at a click.

const goals = document.getElementById("goals");
let isBrowsing = false;

function settle() {
  if (!isBrowsing) return;
  isBrowsing = false;
  goals.dispatchEvent(new Event("change"));
}

goals.addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault();
  if (event.key.startsWith("Arrow")) isBrowsing = true;
  else settle();
});
// An arrow key makes a click too, with a count of 0.
document.addEventListener("click", ({ detail }) => detail && settle());
goals.addEventListener(
  "change",
  (event) => {
    if (!isBrowsing) return;
    event.stopPropagation();
    const question = event.target.closest("fieldset");
    question.nextElementSibling?.remove();
    question.after(
      Object.assign(document.createElement("p"), { className: "help", textContent: "Press Enter to answer." }),
    );
  },
  { capture: true },
);
