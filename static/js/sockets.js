import { ifStaying } from "./leaving.js";

export const NOT_LET_IN = 4404;

// Acts when a socket is closed because what it shows has gone, or its browser has been signed out.
export function onShutOut(socket, act) {
  socket.addEventListener("htmx:ws:close", ({ detail: { code } }) => code === NOT_LET_IN && ifStaying(act));
}
