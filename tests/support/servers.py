"""Ways to run the product on loopback: in a thread, in a process, and in a process that tests share."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import httpx2
import psutil
import uvicorn

ROOT = Path(__file__).parents[2]
SERVE = (sys.executable, ROOT / "manage.py", "serve")
SHARED = ("--shared", "--host", "127.0.0.1")


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


def bulk_children(product):
    children = psutil.Process(product.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def manage(home, *arguments):
    """Runs a command of manage.py on a data folder's SQLite database."""
    env = os.environ | {"PLAYGROUND_HOME": str(home), "DATABASE_URL": ""}
    subprocess.run([sys.executable, ROOT / "manage.py", *arguments], env=env, check=True)


@contextmanager
def restored(home, dump):
    """Makes a data folder's SQLite database from SQL, and yields the connection."""
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "playground.sqlite3")) as database, database:
        database.executescript(dump)
        yield database


def with_tables(home):
    """Gives a new data folder a migrated SQLite database, which spares its server a third of the time to start."""
    if not home.exists():
        home.mkdir(mode=0o700)
        (home / "playground.sqlite3").write_bytes(_migrated_database())
    return home


@cache
def _migrated_database():
    with TemporaryDirectory() as home:
        manage(home, "migrate", "-v0")
        return Path(home, "playground.sqlite3").read_bytes()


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
    def __init__(self, home, command=SERVE, env=None, cwd=None, port=0):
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
        address = self._next_address()
        self.port = self.port or int(address.rpartition(":")[2])
        self.url = address if address.startswith("http:") else f"http://127.0.0.1:{self.port}"
        self.sign_in_link = self._next_address()

    def _next_address(self):
        """The address in the next line that it prints. An earlier release, which benchmarks run, has no link."""
        words = self.process.stdout.readline().split()
        assert words, "the server did not start"
        return next((word.rstrip("/") for word in words if word.startswith("http")), None)

    def stop(self):
        with self.process:
            self.process.terminate()

    def crash(self):
        with self.process:
            self.process.kill()


class ReusedServer(ProcessServer):
    """A server on SQLite that one test after another gets as new, which takes a hundredth of the time of a start."""

    def __init__(self, home, flags, env):
        super().__init__(home, (*SERVE, *flags), env | {"DATABASE_URL": "", "REDIS_URL": ""})

    def __enter__(self):
        self.start()
        self.new_database = sqlite3.connect(":memory:")
        with self._database() as database:
            database.backup(self.new_database)
        return self

    def __exit__(self, *_):
        self.stop()
        self.new_database.close()

    def reset(self):
        """Stops what the last test left running, and puts the new database back. A test may have ended the server."""
        if is_up := self.process.poll() is None:
            self._stop_work()
        with self._database() as database:
            self.new_database.backup(database)
        if not is_up:
            self.start()

    def _stop_work(self):
        host = "workspace_id = (SELECT id FROM tools_app_workspace WHERE is_host)"
        under_way = f"""
            SELECT 'trials', id FROM tools_app_trial
            WHERE {host} AND id IN (SELECT trial_id FROM tools_app_batch WHERE status = 'running')
            UNION ALL SELECT 'questions', id FROM tools_app_question WHERE {host} AND status = 'running'
            UNION ALL SELECT 'sessions', id FROM tools_app_session WHERE {host} AND status = 'running'
        """
        headers = {"authorization": f"Bearer {os.environ['PLAYGROUND_TOKEN']}"}
        with self._database() as database:
            for kind, key in database.execute(under_way).fetchall():
                httpx2.post(f"{self.url}/api/{kind}/{UUID(key)}/stop", headers=headers, trust_env=False)

    def _database(self):
        return closing(sqlite3.connect(self.home / "playground.sqlite3", timeout=20))
