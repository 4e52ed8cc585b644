// A recorder's page: it follows the latest session, and keeps its settings as the server has them.
import { ifStaying } from "./leaving.js";
import { NOT_LET_IN } from "./sockets.js";
import { retitle } from "./workbench/rename.js";

// Sessions can come faster than anyone reads.
const SHORTEST_STAY_MS = 1500;
// The confirmation goes to the first tab that loads a page, which should be the one that deleted the recorder.
const DELETERS_HEAD_START_MS = 1500;

const feed = document.getElementById("feed");
const byId = (id) => document.getElementById(id);
let known = { ...byId("recorder-state")?.dataset };

function follow() {
  if (!("follows" in feed.dataset) || !known.latest || known.latest === feed.dataset.shown) return;
  const isReading = document.querySelector(
    "#inspector header, #status [data-busy], .menu[open], #recorder-panel details[open]",
  );
  const isTyping = document.activeElement.matches("input, textarea");
  const mayLeave = !feed.dataset.shown || (!isReading && !isTyping && performance.now() > SHORTEST_STAY_MS);
  if (mayLeave) return location.replace(location.pathname);
  byId("newer").hidden = false;
  setTimeout(ifStaying, SHORTEST_STAY_MS / 3, follow);
}

function moveOnAfterDeletion() {
  setTimeout(ifStaying, DELETERS_HEAD_START_MS, () => location.replace(feed.dataset.afterDeletion + location.search));
}

function update() {
  const before = known;
  known = { ...byId("recorder-state").dataset };
  for (const name of ["name", "model", "fault", "keep"]) {
    const field = byId(`id_${name}`);
    if (field && known[name] !== before[name]) field.value = known[name];
  }
  if (known.name !== before.name && byId("recorder-name")) {
    byId("recorder-name").textContent = known.name;
    if (!feed.dataset.shown) retitle(known.name);
  }
  if (byId("lines") && byId("lines").dataset.version !== known.lines) byId("lines").dispatchEvent(new Event("stale"));
  byId(`arrival-${feed.dataset.shown}`)?.firstElementChild.setAttribute("aria-current", "page");
  if (known.latest !== before.latest) ifStaying(follow);
}

if (feed) {
  update();
  follow();
  byId("arrivals").addEventListener("swapped", update);
  feed.addEventListener("htmx:ws:close", ({ detail }) => detail.code === NOT_LET_IN && moveOnAfterDeletion());
  // A fault that is used up at once may never be reported as set, so the page notes it itself.
  byId("id_fault")?.addEventListener("change", ({ target }) => (known.fault = target.value));
  byId("keep-question")?.addEventListener("click", ({ target, currentTarget }) => {
    if (!target.matches("button")) return;
    byId("id_keep").focus();
    if (!target.matches("[data-cancel-limit]")) return;
    byId("id_keep").value = known.keep;
    currentTarget.replaceChildren();
  });
}
