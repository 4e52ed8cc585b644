// The overview follows the search, and asks again while sessions are still being counted.
const RECOUNT_MS = 2000;

const overview = document.getElementById("overview");
let timer = null;

// Going through the list starts anew from here.
sessionStorage.removeItem("queue");

document
  .getElementById("search")
  .addEventListener("htmx:after:request", () => overview?.dispatchEvent(new Event("searched")));

// Where these stand above the list, they must not push it off the screen.
if (matchMedia("(width < 1000px)").matches)
  for (const fold of document.querySelectorAll("#search details, #overview-fold")) fold.open = false;

if (overview) {
  overview.addEventListener("htmx:after:swap", () => {
    clearTimeout(timer);
    if (overview.querySelector("[data-recount]"))
      timer = setTimeout(() => overview.dispatchEvent(new Event("recount")), RECOUNT_MS);
  });
}
