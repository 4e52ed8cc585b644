// What a room's screen shows, as the page's socket tells it.

import { ifStaying } from "../leaving.js";

const element = document.getElementById("screen-state");
const read = () => ({ ...element?.firstElementChild.dataset });

export const atLoad = read();

// Tells of each change in the step that the screen is held at, which is null for the latest.
export function onStep(act) {
  let known = atLoad.step;
  element?.addEventListener("swapped", () => {
    const { session, step } = read();
    if (session === atLoad.session && step !== known) act(Number(step) || null);
    known = step;
  });
}

export function reloadWhen(isOutdated) {
  element.addEventListener("swapped", () => isOutdated(read()) && ifStaying(() => location.replace(location.pathname)));
}
