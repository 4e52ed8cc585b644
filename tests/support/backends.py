"""PostgreSQL and Redis of our own, on loopback. As a script, it runs a command with both set up."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.servers import free_port, wait_for

ADVICE = "This needs PostgreSQL and Redis: `apt install postgresql redis-server`."
# PostgreSQL refuses to run as root.
OWNER = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def program(name):
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders))


def are_installed():
    return bool(program("initdb") and program("redis-server"))


class _Backend:
    owner = None

    def __enter__(self):
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="playground-backend-")
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        self.process = self.spawn(*self.command())
        wait_for(self.is_ready, 60)

    def stop(self):
        with self.process:
            self.process.send_signal(self.abrupt_end)

    def spawn(self, name, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(
            [program(name), *map(str, arguments)], cwd=self.folder, user=self.owner, **quiet
        )


class Postgres(_Backend):
    # It ends without a checkpoint, and recovers from its log at the next start.
    owner, abrupt_end = OWNER, getattr(signal, "SIGQUIT", None)

    @property
    def url(self):
        return f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        if OWNER:
            shutil.chown(self.folder, OWNER)
        # It sorts as en_US does, without regard to punctuation, whichever locales are installed.
        sorting = ["--locale-provider=icu", "--icu-locale=en-US-u-ka-shifted"]
        options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", *sorting]
        assert self.spawn("initdb", ".", *options).wait() == 0

    def command(self):
        # Without fsync, it loses data only if the machine goes down.
        return ["postgres", "-D", ".", "-F", "-p", self.port, "-h", "127.0.0.1", "-k", ""]

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True


class Redis(_Backend):
    abrupt_end = signal.SIGTERM

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def command(self):
        return ["redis-server", "--port", self.port, "--bind", "127.0.0.1", "--save", ""]

    def is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


def new_database(server_url):
    name = f"playground_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


def shared_by_workers(postgres, redis):
    """The environment for the workers of one deployment."""
    return {
        "DATABASE_URL": new_database(postgres.url),
        "REDIS_URL": redis.url,
        "PLAYGROUND_SECRET_KEY": "the same on every machine",
        "PLAYGROUND_SHARED": "true",
    }


if __name__ == "__main__":
    if not are_installed():
        sys.exit(ADVICE)
    with Postgres() as postgres, Redis() as redis:
        urls = {"TEST_DATABASE_URL": postgres.url, "TEST_REDIS_URL": redis.url}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | urls))
