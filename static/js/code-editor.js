// Turns a textarea into a highlighting editor that still submits with its form.

import {
  createEditor,
  defaultKeymap,
  editHistory,
  editorCommands,
  setIgnoreTab,
} from "../vendor/prism-code-editor/editor.min.js";

export function codeEditor(plain, onEdit) {
  const { language } = plain.dataset;
  const options = { language, value: plain.value, tabSize: language === "python" ? 4 : 2, wordWrap: true };
  const editor = createEditor(null, options, editorCommands(defaultKeymap), editHistory());
  for (const name of ["id", "name", "aria-invalid", "aria-describedby"]) {
    if (plain.hasAttribute(name)) editor.textarea.setAttribute(name, plain.getAttribute(name));
  }
  plain.replaceWith(editor.container);

  // Tab indents only once typing has begun, and Escape hands it back, so the keyboard is never trapped.
  editor.textarea.addEventListener("focus", () => setIgnoreTab(true));
  editor.textarea.addEventListener("keydown", ({ key }) => {
    if (key !== "Tab" && key !== "Shift") setIgnoreTab(key === "Escape");
  });
  editor.textarea.addEventListener("input", () => {
    editor.textarea.removeAttribute("aria-invalid");
    onEdit();
  });

  return {
    get value() {
      return editor.value;
    },
    set value(value) {
      editor.setOptions({ value });
    },
    markLineNamedIn(message) {
      for (const line of editor.container.querySelectorAll(".faulty")) line.classList.remove("faulty");
      editor.lines[message.match(/\bline (\d+)/i)?.[1]]?.classList.add("faulty");
    },
  };
}
