// A navigation cancels any that is under way, so a page that moves on by itself gives way to its reader.

// A download, or a question about unsaved edits, can keep the page after all.
const LONGEST_LEAVING_MS = 10_000;
const LOOK_AGAIN_MS = 200;

const actions = new Set();
let leftAt = -Infinity;

const noteLeaving = () => (leftAt = performance.now());
const mayBeLeaving = () => actions.size > 0 || performance.now() - leftAt < LONGEST_LEAVING_MS;

export function ifStaying(navigate) {
  if (mayBeLeaving()) setTimeout(ifStaying, LOOK_AGAIN_MS, navigate);
  else navigate();
}

window.addEventListener("beforeunload", noteLeaving);
document.addEventListener(
  "htmx:before:request",
  ({ detail: { ctx } }) => ctx.request.method === "POST" && actions.add(ctx),
);
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  // Safari on a phone has no `beforeunload`.
  if (actions.delete(ctx) && ctx.response?.headers.has("HX-Redirect")) noteLeaving();
});

// A poll will ask again.
document.addEventListener("htmx:before:response", (event) => {
  const { sourceElement, response } = event.detail.ctx;
  const movesOn = response.headers.has("HX-Redirect") || response.status >= 400;
  if (movesOn && sourceElement.matches('[hx-trigger*="every"]') && mayBeLeaving()) event.preventDefault();
});
