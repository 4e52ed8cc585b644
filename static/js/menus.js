// Every menu is a <details class="menu">. It closes on a click elsewhere or Escape, and stays inside the window.
const MARGIN_PX = 8;

const openMenus = () => document.querySelectorAll(".menu[open]");
const inward = (start, end, room) => Math.max(Math.min(room - MARGIN_PX - end, 0), MARGIN_PX - start);

function place() {
  for (const menu of openMenus()) {
    const panel = menu.querySelector(":scope > div");
    const { clientWidth, clientHeight } = document.documentElement;
    const anchor = menu.getBoundingClientRect();
    const { width, height } = panel.getBoundingClientRect();
    const [left, below, above] = [anchor.right - width, anchor.bottom + 4, anchor.top - 4 - height];
    const top = below + height > clientHeight - MARGIN_PX && above >= MARGIN_PX ? above : below;
    panel.style.left = `${left + inward(left, left + width, clientWidth)}px`;
    panel.style.top = `${top + inward(top, top + height, clientHeight)}px`;
  }
}

document.addEventListener("toggle", place, { capture: true });
window.addEventListener("resize", place);
window.addEventListener("scroll", place, { capture: true, passive: true });

document.addEventListener("click", (event) => {
  for (const menu of openMenus()) menu.open = menu.contains(event.target);
  const fold = event.target.closest(".menu summary")?.parentElement;
  if (!fold) return;
  // The browser would open it after this event, and could paint it out of place before `toggle`.
  event.preventDefault();
  fold.open = !fold.open;
  place();
});
document.addEventListener("keydown", ({ key }) => {
  for (const menu of key === "Escape" ? openMenus() : []) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});
