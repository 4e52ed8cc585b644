"""The product's settings, with a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

os.environ["PLAYGROUND_HOME"] = tempfile.mkdtemp(prefix="playground-tests-")
os.environ["PLAYGROUND_TOKEN"] = "token-for-tests"
# Never the servers that the shell names for real use.
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ[name] = os.environ.get(f"TEST_{name}", "")
atexit.register(shutil.rmtree, os.environ["PLAYGROUND_HOME"], ignore_errors=True)

from playground.settings import *  # noqa: F403
from playground.settings import DATABASES, PLAYGROUND_HOME

# A file, as in use: several threads share it.
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": PLAYGROUND_HOME / "test.sqlite3"}
