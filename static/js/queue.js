// What a tab carries from one session of a list to the next: the sessions that it has seen, and the keys pressed ahead.
const STORED = "queue";

// From `early-keys.js`.
export const { pressedKeys } = globalThis;
const queue = document.getElementById("queue");
const arrows = [...(queue?.querySelectorAll("[data-way]") ?? [])];
// The arrow that has been pressed, while the next page loads.
let taken = null;
// In the list's order. A verdict can take a session out of the list, but not out of these.
let seen = [];

export const isMovingOn = () => taken !== null;

function arrive() {
  const last = JSON.parse(sessionStorage.getItem(STORED)) ?? {};
  sessionStorage.removeItem(STORED);
  taken = null;
  if (!queue) return;
  const { session, query } = queue.dataset;
  seen = last.query === query ? last.seen : [];
  if (!seen.includes(session)) {
    if (last.way) seen.splice(seen.indexOf(last.session) + (last.way > 0), 0, session);
    else seen = [session];
  }
  for (const arrow of arrows) {
    const address = new URL(arrow.href);
    address.searchParams.set("seen", seen[seen.indexOf(session) + Number(arrow.dataset.way)] ?? "");
    arrow.href = address;
  }
  pressedKeys.unshift(...(last.keys ?? []));
}

window.addEventListener("pagehide", () => {
  const keys = pressedKeys.splice(0);
  const move = taken && { way: Number(taken.dataset.way), keys };
  if (queue) sessionStorage.setItem(STORED, JSON.stringify({ ...queue.dataset, seen, ...move }));
});
window.addEventListener("pageshow", ({ persisted }) => persisted && arrive());

for (const arrow of arrows)
  arrow.addEventListener("click", ({ ctrlKey, metaKey, shiftKey }) => {
    if (!ctrlKey && !metaKey && !shiftKey) taken = arrow;
  });
// It stops the next page from loading, so the keys that were meant for that page go too.
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !taken) return;
  window.stop();
  taken = null;
  pressedKeys.length = 0;
});

arrive();
