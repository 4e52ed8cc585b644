// Every page of a guest's goes to the lesson that the host sends them to, unless that could lose what they typed.

import { ifStaying } from "./leaving.js";
import { onShutOut } from "./sockets.js";
import { holdsTyping } from "./typing.js";

const sentTo = document.getElementById("sent-to");

function obey() {
  const notice = sentTo.firstElementChild;
  // A tab in the background keeps its place. The one in front goes.
  if (!notice || document.hidden) return;
  const isThere = document.querySelector("[data-lesson]")?.dataset.lesson === notice.dataset.sentTo;
  sentTo.hidden = isThere || !holdsTyping();
  if (isThere) notice.querySelector("button").click();
  else if (sentTo.hidden) location.assign(notice.querySelector("a").href);
}

sentTo.addEventListener("swapped", () => ifStaying(obey));
document.addEventListener("visibilitychange", () => ifStaying(obey));

onShutOut(document.getElementById("guest-socket"), () => {
  if (!holdsTyping()) return location.reload();
  document.getElementById("on-screen")?.replaceChildren();
  document.getElementById("toast").textContent =
    "You are no longer signed in to this room. Copy anything that you want to keep, and reload the page.";
});

// The drafts of messages must not wait for the next person at a shared computer.
document.getElementById("sign-out")?.addEventListener("submit", () => sessionStorage.clear());
