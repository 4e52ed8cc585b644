// A guest who follows the host says so now and then, and is shown a session as soon as one is on the screen.

import { atLoad, reloadWhen } from "./state.js";

const SEEN_EVERY_MS = 20_000;

const following = document.getElementById("following");
setInterval(() => document.hidden || following.dispatchEvent(new Event("seen")), SEEN_EVERY_MS);

// A page that shows a session hears of the next from that session's own socket.
if (!atLoad.session) reloadWhen(({ session }) => session);
