// Collects the keys that work a review, from the page's first moment. It is written into the page, since keys
// pressed while a file loads would be lost.
globalThis.pressedKeys = [];

document.addEventListener(
  "keydown",
  (event) => {
    const isTyping = event.target.matches("input:not([type=range]), textarea, select");
    if (isTyping || event.altKey || event.metaKey || event.ctrlKey || !/^[jkgbcdp]$/i.test(event.key)) return;
    event.stopPropagation();
    if (event.repeat) return;
    globalThis.pressedKeys.push({ key: event.key.toLowerCase(), shiftKey: event.shiftKey });
    document.dispatchEvent(new Event("key-pressed"));
  },
  { capture: true },
);
