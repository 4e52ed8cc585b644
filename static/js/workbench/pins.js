// Puts each finding and note under the row of its step. It imports nothing, so an exported page can inline it.
{
  const pins = document.getElementById("pins");
  const steps = document.getElementById("steps");

  const place = () => {
    const shown = new Map([...steps.querySelectorAll(".pin")].map((pin) => [pin.dataset.pin + pin.textContent, pin]));
    for (const pin of pins.querySelectorAll(".pin")) {
      const isShown = shown.delete(pin.dataset.pin + pin.textContent);
      const copy = !isShown && document.getElementById(`step-${pin.dataset.pin}`)?.appendChild(pin.cloneNode(true));
      if (copy) globalThis.htmx?.process(copy);
    }
    for (const outdated of shown.values()) outdated.remove();
    steps.dispatchEvent(new Event("pins-placed"));
  };

  for (const watched of [pins, steps]) watched.addEventListener("swapped", place);
  place();
}
