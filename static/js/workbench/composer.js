// The message box. Its draft outlives a reload, and is cleared only once the server has the message.

import { followLatest } from "./live.js";

const form = document.getElementById("composer");
const box = form.elements.text;
const draftKey = `draft:${location.pathname}`;

box.value ||= sessionStorage.getItem(draftKey) ?? "";
box.addEventListener("input", () => sessionStorage.setItem(draftKey, box.value));

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (box.value.trim()) form.requestSubmit();
});

form.addEventListener("htmx:after:request", ({ target, detail: { ctx } }) => {
  if (target !== form || ctx.response.status !== 204) return;
  followLatest();
  const sent = new URLSearchParams(ctx.request.body);
  if (sent.has("prompt")) return;
  const text = sent.get("text").replaceAll("\r\n", "\n");
  if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  sessionStorage.setItem(draftKey, box.value);
});

// A browser leaves a focused prompt where it is if even a sliver of it shows.
form.addEventListener("focusin", ({ target }) => {
  if (target.matches(".chip:focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

// A refusal to send during a turn is out of date once that ends.
const status = document.getElementById("status");
let wasRunning = Boolean(status.querySelector(".app"));
status.addEventListener("swapped", () => {
  const isRunning = Boolean(status.querySelector(".app"));
  if (wasRunning && !isRunning) form.querySelector("[data-notice]").textContent = "";
  wasRunning = isRunning;
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  box.focus();
});
