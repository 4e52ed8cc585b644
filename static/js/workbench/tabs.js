// A message is sent with the set-up on the screen, so a session's other tabs must not keep an old one.

const tabs = new BroadcastChannel(location.pathname);
const setup = () => document.getElementById("setup");

function shown() {
  return new URLSearchParams([...new FormData(setup())].sort()).toString();
}

tabs.addEventListener("message", ({ data }) => {
  if (data !== shown()) htmx.ajax("GET", setup().getAttribute("hx-post"), { target: setup(), swap: "outerHTML" });
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement === setup()) tabs.postMessage(shown());
});
tabs.postMessage(shown());
