"""The runner's entry point, which is started by its path.

The folder is loaded under a name of its own, where it can shadow nothing of the project's.
"""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("The tools' interpreter must be Python 3.9 or newer.")

if __name__ == "__main__":
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        del sys.path[0]

    import importlib.util
    from pathlib import Path

    spec = importlib.util.spec_from_file_location(
        "playground_runner", Path(__file__).with_name("__init__.py")
    )
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("playground_runner.serving").main()
