// An author's page reloads when its lesson is saved, unless that could lose what they typed.

import { ifStaying } from "./leaving.js";
import { holdsTyping } from "./typing.js";

const mistakes = document.getElementById("mistakes");

mistakes.addEventListener("htmx:finally:request", () => {
  if (mistakes.querySelector("[data-outdated]") && !holdsTyping()) ifStaying(() => location.reload());
});
