"""The room of `guests`, served by this checkout and by the first release in turn. It needs the git history."""

import statistics
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.common import Figure
from tests.benchmarks.guests import full_room
from tests.support.servers import ROOT

FIRST_RELEASE, RUNS = "a46cef8", 5


def measure():
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        pairs = [(full_room(ROOT)[1], full_room(Path(folder))[1]) for _ in range(RUNS)]
    yield Figure("CPU a turn, ms", statistics.median(now for now, _ in pairs))
    yield Figure(f"the same at {FIRST_RELEASE}, ms", statistics.median(then for _, then in pairs))
    yield Figure("share of it", statistics.median(now / then for now, then in pairs), most=0.5)
