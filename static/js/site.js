// What every page has: error notices, copy buttons, list filters and searches.

import "./guards.js";
import "./leaving.js";
import "./menus.js";
import "./swaps.js";
import "./zone.js";

const toast = document.getElementById("toast");

function noticeFor(source) {
  const named = document.getElementById(source?.dataset?.noticeId);
  return named ?? source?.closest?.("form")?.querySelector("[data-notice]") ?? toast;
}

function messageOf({ response, text }) {
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("text/plain")) return text;
  if (type.startsWith("application/json")) return JSON.parse(text).message;
  if (response.status === 404) return "That no longer exists. Reload the page.";
  return `The server answered ${response.status}. Reload the page and try again.`;
}

document.addEventListener("htmx:before:request", ({ detail }) => {
  noticeFor(detail.ctx.sourceElement).textContent = "";
});
document.addEventListener("htmx:response:error", ({ detail }) => {
  if (detail.ctx.response.headers.has("HX-Retarget")) return; // The answer has a place of its own.
  noticeFor(detail.ctx.sourceElement).textContent = messageOf(detail.ctx);
});
document.addEventListener("htmx:error", ({ detail }) => {
  if (detail.error?.name === "AbortError") return;
  noticeFor(detail.ctx?.sourceElement).textContent = "The server cannot be reached. Nothing you typed is lost.";
});

// A button loses the focus when it is disabled for its request.
let lastFocused = null;
document.addEventListener("focusin", ({ target }) => (lastFocused = target));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.matches("[hx-disable]") || !ctx.sourceElement.contains(lastFocused)) return;
  setTimeout(() => document.activeElement === document.body && lastFocused.focus({ preventScroll: true }));
});

toast.addEventListener("click", () => (toast.textContent = ""));

// Plain HTTP on a LAN has no clipboard API.
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  await copy(document.getElementById(button.dataset.copy).textContent);
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") toast.textContent = "";
});

// A search is kept in the address, so that Back and a reload show the same results.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.closest('[role="search"]') || ctx.response.status !== 200) return;
  const given = [...new URL(ctx.request.action, location).searchParams].filter(([, value]) => value);
  history.replaceState(null, "", given.length ? `?${new URLSearchParams(given)}` : location.pathname);
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const wanted = target.value.trim().toLowerCase();
  for (const item of document.getElementById(target.dataset.filter).children) {
    item.hidden = !item.dataset.key.toLowerCase().includes(wanted);
  }
});

// On `input`, so that whatever listens for the `change` finds the boxes ticked.
document.addEventListener("input", ({ target }) => {
  if (!target.dataset.tickAll) return;
  for (const box of target.form.elements) if (box.name === target.dataset.tickAll) box.checked = target.checked;
});

document.querySelector('[aria-invalid="true"]')?.focus();
