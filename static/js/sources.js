// The list of sources asks for news twice a second. It says so when it gets none, and leaves open folds open.
const list = document.getElementById("sources");
const unreachable = document.getElementById("unreachable");

htmx.config.morphIgnore.push("open");

list.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement !== list) return;
  ctx.fetch = async (...request) => {
    const response = await fetch(...request).catch(() => null);
    unreachable.hidden = Boolean(response?.ok);
    return response?.ok ? response : new Response(null, { status: 204 });
  };
});
