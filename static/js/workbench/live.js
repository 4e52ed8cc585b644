// The socket's side of the timeline: say which step we have, and keep the newest in view.

import { ifStaying } from "../leaving.js";
import { NOT_LET_IN } from "../sockets.js";

const NEAR_END_PX = 40;
const MOST_STAGGERED = 6;
const NOT_SIGNED_IN = 403;

const main = document.getElementById("main");
const steps = document.getElementById("steps");
export const scroller = document.getElementById("scroller");
const offline = document.getElementById("offline");

const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
export const linkedSeq = new URLSearchParams(location.search).get("step");
// A link leads to its step, but after a reload, a card that waits matters more than what was selected.
export const opensAtTheEnd =
  !document.getElementById(`step-${linkedSeq}`) || (isReload && Boolean(document.querySelector("#tail .ask")));
let following = opensAtTheEnd;
let lastTop = 0;

export function followLatest() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

// The inspector takes room from the steps, and the one that it shows must stay in view.
export function stayAt(row) {
  const lacksRoom =
    row.getBoundingClientRect().top - document.getElementById("tail").getBoundingClientRect().bottom <
    -scroller.clientHeight;
  if (lacksRoom) following = false;
  row.scrollIntoView({ block: "nearest" });
}

export function topRow() {
  const edge = scroller.getBoundingClientRect().top;
  return [...steps.querySelectorAll(".step")].find((row) => row.getBoundingClientRect().bottom > edge);
}

// Growth moves the end away too, so only scrolling up counts as the reader leaving.
function noteScrolling() {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  following = atEnd || (following && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
}

scroller.addEventListener("scroll", noteScrolling);
const sizes = new ResizeObserver(() => {
  if (scroller.scrollTop < lastTop) noteScrolling();
  if (following && steps.firstElementChild) followLatest();
});
sizes.observe(document.getElementById("timeline"));
sizes.observe(scroller);

// Steps between two effects arrive together; a slight stagger shows their order.
const arrived = new WeakSet(steps.children);
steps.addEventListener("swapped", ({ detail: nodes }) => {
  for (const [place, row] of nodes.filter((node) => node.dataset?.seq && !arrived.has(node)).entries()) {
    arrived.add(row);
    row.style.setProperty("--place", Math.min(place, MOST_STAGGERED));
    row.classList.add("arriving");
  }
});

function followTheScreen() {
  const panel = document.querySelector("#rerun[open]");
  if (!panel) return location.replace(location.pathname);
  panel.querySelector("[data-notice]").textContent =
    "The host has changed what is on the screen, so this can no longer be rerun from here. Copy anything that you want to keep, and close this to follow along.";
  for (const part of panel.querySelectorAll("footer :is(.row, .help)")) part.remove();
  panel.addEventListener("close", followTheScreen);
}

// The socket closes alike for a session that was deleted and for a browser that was signed out.
async function whyGone() {
  const answer = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  return answer?.status === NOT_SIGNED_IN ? "You are signed out" : "This session is no longer available";
}

main.addEventListener("htmx:ws:before:connection", ({ detail: { connection } }) => {
  const masked = main.querySelector("[data-masked]")?.dataset.masked ?? "";
  connection.url = `${connection.url.split("?")[0]}?after=${steps.lastElementChild?.dataset.seq ?? 0}&masked=${masked}`;
});
main.addEventListener("htmx:ws:after:connection", () => (offline.hidden = true));
main.addEventListener("htmx:ws:close", async ({ detail: { code } }) => {
  if (code === NOT_LET_IN && main.querySelector("[data-follows-screen]")) return ifStaying(followTheScreen);
  offline.textContent = code === NOT_LET_IN ? await whyGone() : "Reconnecting…";
  offline.hidden = false;
});
