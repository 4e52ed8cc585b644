// A room's screen is drawn anew when it gets another session, is locked or closes. A long slide is paged by a clicker.

import { onShutOut } from "../sockets.js";
import { atLoad, reloadWhen } from "./state.js";

const PAGE_SHARE = 0.8;
const NEAR_END_PX = 12;
const WAYS = { PageDown: 1, ArrowRight: 1, ArrowDown: 1, PageUp: -1, ArrowLeft: -1, ArrowUp: -1 };

const slide = document.getElementById("slide");

reloadWhen(({ session, locked }) => session !== atLoad.session || locked !== atLoad.locked);
onShutOut(document.getElementById("screen-socket"), () => location.reload());

// Before the timeline's keys, which take over at the slide's end.
window.addEventListener(
  "keydown",
  (event) => {
    if (!WAYS[event.key] || event.target.matches("textarea")) return;
    const before = slide.scrollTop;
    slide.scrollTop += WAYS[event.key] * slide.clientHeight * PAGE_SHARE;
    if (Math.abs(slide.scrollTop - before) < 1) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

const noteMore = () =>
  slide.classList.toggle("has-more", slide.scrollHeight - slide.scrollTop - slide.clientHeight > NEAR_END_PX);
slide.addEventListener("scroll", noteMore);
new ResizeObserver(noteMore).observe(slide);

let heading = slide.querySelector("h2")?.textContent;
slide.addEventListener("swapped", () => {
  const before = heading;
  heading = slide.querySelector("h2")?.textContent;
  if (heading !== before) slide.scrollTop = 0;
  noteMore();
});
