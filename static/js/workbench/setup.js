// Keeps the set-up on the screen and on the server the same. Only the fields that were changed here are sent, each
// with the version that it was changed from. Until the server has one, it outlives a reload and is marked as unsaved.
const TYPING_PAUSE_MS = 400;
const NOT_SENT = "Nothing was sent.";
const UNREACHABLE = "The server cannot be reached.";

const form = document.getElementById("setup");
const latestVersion = document.getElementById("setup-version");
const storageKey = `setup:${form.getAttribute("action")}`;
const unsaved = new Map(JSON.parse(sessionStorage.getItem(storageKey)));
let queue = Promise.resolve();
let timer;

const partOf = (name, within = form) => within.querySelector(`.field-${name}`);
const versionOf = (name, within = form) => within.elements[`version-${name}`];
const valuesOf = (name) => new FormData(form).getAll(name);
const remember = () => sessionStorage.setItem(storageKey, JSON.stringify([...unsaved]));
const optionsIn = (part) =>
  [...part.querySelectorAll("option, [type=checkbox], code, .tag")]
    .map((each) => [each.value, each.textContent])
    .sort()
    .join();

function note(name) {
  unsaved.set(name, { version: unsaved.get(name)?.version ?? versionOf(name).value, values: valuesOf(name) });
  remember();
}

function mark(name, problem) {
  const part = partOf(name);
  part.querySelector(".unsaved")?.remove();
  for (const control of part.querySelectorAll(`[name="${name}"]`)) control.ariaInvalid = problem ? "true" : null;
  if (!problem) return;
  part.append(problem);
  for (let fold = part.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

function replace(name, fresh) {
  const part = partOf(name);
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.replaceWith(fresh);
  htmx.process(fresh);
  const controls = [...fresh.querySelectorAll(`[name="${name}"]`)];
  if (focused) (controls.find((control) => control.value === focused.value) ?? controls[0])?.focus();
}

function adopt(answer, sent) {
  const fresh = answer.getElementById("setup");
  for (const input of fresh.querySelectorAll("[data-version-of]")) {
    const name = input.dataset.versionOf;
    const problem = answer.querySelector(`.unsaved[data-field="${name}"]`);
    const isTaken = sent.has(name) && !problem;
    const isOutdated = isTaken
      ? answer.querySelector(`[data-outdated="${name}"]`)
      : versionOf(name).value !== input.value;
    if (isTaken && unsaved.get(name) === sent.get(name)) unsaved.delete(name);
    else if (isTaken && unsaved.has(name) && !isOutdated) unsaved.get(name).version = input.value;
    if (sent.has(name)) mark(name, problem);
    versionOf(name).value = input.value;
    const part = partOf(name, fresh);
    if (!unsaved.has(name) && (isOutdated || optionsIn(part) !== optionsIn(partOf(name)))) replace(name, part);
  }
  for (const notice of unsaved.size ? [] : document.querySelectorAll("[data-uses-setup] [data-notice]")) {
    if (notice.textContent.startsWith(NOT_SENT)) notice.textContent = "";
  }
  form.dataset.version = fresh.dataset.version;
  for (const id of ["prompts", "setup-advice"]) {
    const [shown, next] = [document, answer].map((page) => page.getElementById(id));
    if (shown.innerHTML === next.innerHTML) continue;
    shown.replaceChildren(...next.childNodes);
    htmx.process(shown);
  }
  remember();
}

async function exchange() {
  const sent = new Map(unsaved);
  const body = new URLSearchParams({ csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value });
  for (const [name, { version, values }] of sent) {
    body.append(`version-${name}`, version);
    for (const value of values) body.append(name, value);
  }
  const options = { headers: { "HX-Request": "true" }, ...(sent.size && { method: "POST", body }) };
  const response = await fetch(form.getAttribute("action"), options).catch(() => null);
  if (response?.ok) return adopt(new DOMParser().parseFromString(await response.text(), "text/html"), sent);
  const isWorded = response?.headers.get("content-type")?.startsWith("text/plain");
  const reason = isWorded ? await response.text() : response ? `The server answered ${response.status}.` : UNREACHABLE;
  for (const name of sent.keys()) {
    const problem = Object.assign(document.createElement("p"), { className: "unsaved", role: "alert" });
    problem.textContent = `Not saved. ${reason}`;
    problem.dataset.reason = reason;
    mark(name, problem);
  }
}

// One exchange at a time, or a field could meet its own earlier change as someone else's.
function sync(isNeeded = () => true) {
  clearTimeout(timer);
  queue = queue.then(() => (unsaved.size || isNeeded()) && exchange()).catch(reportError);
  return queue;
}
const saveChanges = () => sync(() => false);

form.addEventListener("input", ({ target }) => {
  if (!versionOf(target.name)) return;
  note(target.name);
  clearTimeout(timer);
  timer = setTimeout(saveChanges, TYPING_PAUSE_MS);
});
form.addEventListener("change", saveChanges);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  saveChanges();
});
form.addEventListener("click", ({ target }) => {
  if (!target.dataset.settle) return;
  const name = target.closest(".unsaved").dataset.field;
  if (target.dataset.settle === "mine") unsaved.get(name).version = versionOf(name).value;
  else {
    unsaved.delete(name);
    versionOf(name).value = "";
  }
  sync();
});

// Whatever makes the loop go on waits for the set-up, so the request is made with what is on the screen.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.matches("[data-uses-setup]")) return;
  ctx.fetch = async (...request) => {
    await saveChanges();
    const problem = unsaved.size && form.querySelector(".unsaved");
    return problem ? new Response(`${NOT_SENT} ${problem.dataset.reason}`, { status: 409 }) : fetch(...request);
  };
});

latestVersion.addEventListener("swapped", () => sync(() => latestVersion.textContent !== form.dataset.version));
// The library may have changed in another tab, and a fault is spent once it has struck.
document.addEventListener("visibilitychange", () => (document.hidden ? saveChanges() : sync()));
document.getElementById("steps").addEventListener("swapped", ({ detail: rows }) => {
  if (rows.some((row) => row.querySelector?.("[data-injected]"))) sync();
});

// On a slow connection, people type before this script has arrived.
function wasEdited(control) {
  if (control.type === "checkbox") return control.checked !== control.defaultChecked;
  if (control.options)
    return (
      control.selectedIndex !==
      Math.max(
        [...control.options].findIndex((option) => option.defaultSelected),
        0,
      )
    );
  const asServed = control.cloneNode(true);
  asServed.value = control.defaultValue;
  return control.value !== asServed.value;
}
for (const control of form.elements) if (versionOf(control.name) && wasEdited(control)) note(control.name);

for (const [name, { values }] of unsaved) {
  for (const control of form.querySelectorAll(`[name="${name}"]`)) {
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else control.value = values[0];
  }
}
saveChanges();
