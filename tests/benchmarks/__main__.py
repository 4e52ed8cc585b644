"""`make bench`, or `make bench ARGS="guests viewers"` for some. `docs/performance.md` gives the method."""

import os
import sys
from importlib import import_module

NAMES = [
    *("turns", "guests", "guest_cpu", "viewers", "page_weight", "long_session", "many_sessions", "overview"),
    *("long_turn", "big_results", "masked_calls", "big_jobs", "big_trial", "recording"),
    *("long_recording", "questions", "reloading", "memory", "faults"),
]

os.environ |= {"PLAYGROUND_TOKEN": "token-for-benchmarks", "DATABASE_URL": "", "REDIS_URL": ""}
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {' '.join(NAMES)}")

misses = 0
for name in sys.argv[1:] or NAMES:
    print(name, flush=True)
    for figure in import_module(f"tests.benchmarks.{name}").measure():
        print(f"  {figure}", flush=True)
        misses += figure.is_missed
sys.exit(f"Targets missed: {misses}" if misses else 0)
