// The overview follows the search, and asks again while sessions are still being counted.
const RECOUNT_MS = 2000;

const overview = document.getElementById("overview");
let timer = null;

document.getElementById("search").addEventListener("htmx:after:request", () => overview?.dispatchEvent(new Event("searched")));

if (overview) {
  // Where it stands above the list, it must not push that off the screen.
  if (matchMedia("(width < 1000px)").matches) overview.closest("details").open = false;
  overview.addEventListener("htmx:after:swap", () => {
    clearTimeout(timer);
    if (overview.querySelector("[data-recount]")) timer = setTimeout(() => overview.dispatchEvent(new Event("recount")), RECOUNT_MS);
  });
}
