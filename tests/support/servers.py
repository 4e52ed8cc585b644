"""Two ways to run the product on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import uvicorn

ROOT = Path(__file__).parents[2]


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


class ThreadServer:
    def __init__(self, application="playground.asgi:application"):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        config = uvicorn.Config(application, log_config=None, lifespan="on", timeout_graceful_shutdown=2)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=[[self.listener]], daemon=True)

    def __enter__(self):
        self.thread.start()
        wait_for(lambda: self.server.started)
        return self

    def __exit__(self, *_):
        self.server.should_exit = True
        self.thread.join(20)


class ProcessServer:
    def __init__(self, home, command=(sys.executable, ROOT / "manage.py", "serve"), env=None, cwd=None):
        self.home, self.command, self.env, self.cwd, self.port = home, command, env or {}, cwd, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen(
            [*self.command, "--no-browser", "--port", str(self.port)],
            env=os.environ | {"PLAYGROUND_HOME": str(self.home)} | self.env,
            cwd=self.cwd,
            stdout=subprocess.PIPE,
            text=True,
        )
        [address] = [word for word in self.process.stdout.readline().split() if word.startswith("http")]
        self.url = address.rstrip("/")
        self.port = int(self.url.rpartition(":")[2])

    def stop(self):
        with self.process:
            self.process.terminate()

    def crash(self):
        with self.process:
            self.process.kill()
