// What every page has: error notices, copy buttons, list filters and menus.

import "./guards.js";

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
  noticeFor(detail.ctx.sourceElement).textContent = messageOf(detail.ctx);
});
document.addEventListener("htmx:error", ({ detail }) => {
  if (detail.error?.name === "AbortError") return;
  noticeFor(detail.ctx?.sourceElement).textContent = "The server cannot be reached. Nothing you typed is lost.";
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
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);

  const button = target.closest("[data-copy]");
  if (!button) return;
  await copy(document.getElementById(button.dataset.copy).textContent);
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape") return;
  toast.textContent = "";
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const wanted = target.value.trim().toLowerCase();
  for (const item of document.getElementById(target.dataset.filter).children) {
    item.hidden = !item.dataset.key.toLowerCase().includes(wanted);
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.tickAll) return;
  for (const box of target.form.querySelectorAll(`[name="${target.dataset.tickAll}"]`)) box.checked = target.checked;
});

document.querySelector('[aria-invalid="true"]')?.focus();
