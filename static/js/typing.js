// Whether leaving the page could lose something that a person has typed. When in doubt, it could.

const FIELDS = "textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=range], #new-title)";

export const holdsTyping = () =>
  Boolean(document.querySelector("dialog[open], [data-unsaved], [data-holds-typing]")) ||
  [...document.querySelectorAll(FIELDS)].some((field) => field.value !== field.defaultValue);
