"""Two ways to run the product on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import uvicorn

ROOT = Path(__file__).parents[2]


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ThreadServer:
    def __init__(self, application="playground.asgi:application", port=0):
        self.listener = socket.create_server(("127.0.0.1", port))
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
    def __init__(
        self, home, command=(sys.executable, ROOT / "manage.py", "serve"), env=None, cwd=None, port=0
    ):
        self.home, self.command, self.env, self.cwd, self.port = home, command, env or {}, cwd, port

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
        address = self.next_address()
        self.port = self.port or int(address.rpartition(":")[2])
        self.url = address if address.startswith("http:") else f"http://127.0.0.1:{self.port}"

    def next_address(self):
        """The one in the next line that it prints."""
        [address] = [word for word in self.process.stdout.readline().split() if word.startswith("http")]
        return address.rstrip("/")

    def stop(self):
        with self.process:
            self.process.terminate()

    def crash(self):
        with self.process:
            self.process.kill()
