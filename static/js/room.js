// A room's page says when it is no longer live.

import { onShutOut } from "./sockets.js";

const socket = document.getElementById("room-socket");
const offline = document.getElementById("offline");

socket.addEventListener("htmx:ws:after:connection", () => (offline.hidden = true));
socket.addEventListener("htmx:ws:close", () => (offline.hidden = false));
onShutOut(socket, () => location.assign("/rooms/"));
