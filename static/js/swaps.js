// Sends `swapped` to each element whose children htmx has changed, with those nodes as its detail.
// The event does not bubble, and comes once every part of the same answer or socket frame is in place.
document.addEventListener("htmx:after:settle", ({ target, detail: { newContent } }) => {
  const container = newContent.includes(target) ? target.parentElement : target;
  queueMicrotask(() => container.dispatchEvent(new CustomEvent("swapped", { detail: newContent })));
});
