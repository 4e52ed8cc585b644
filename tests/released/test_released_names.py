"""Every public Python name of the first release is still where it was, and takes the same arguments."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tools_app.loop.setup import ToolSpec
from tools_app.moved import MOVED

RELEASED = dict(
    line.rstrip(")").partition("(")[::2]
    for line in (Path(__file__).parent / "files/names.txt").read_text().split()
)


def find(address):
    """None for a field, which exists only on instances."""
    module, _, name = address.partition(":")
    found = import_module(module)
    for part in filter(None, name.split(".")):
        if not inspect.isclass(found):
            found = getattr(found, part)
        elif part in fields_of(found):
            return None
        else:
            found = inspect.getattr_static(found, part)
    return found


def fields_of(kind):
    annotated = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    return annotated | set(getattr(kind, "base_fields", ()))


def function_behind(found):
    wrapped = (getattr(found, name, None) for name in ("__func__", "fget", "real_func", "func"))
    return next(filter(None, wrapped), found)


def fault_in(address, parameters):
    try:
        found = find(address)
    except (ImportError, AttributeError):
        return "is gone"
    if not parameters or found is None:
        return None
    moved_to = MOVED.get(address.removeprefix("tools_app."))
    signature = inspect.signature(function_behind(find(f"tools_app.{moved_to}") if moved_to else found))
    now = [
        each
        for each in signature.parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    then = parameters.split(",")
    given = slice(then[0] == "self", len(then))
    if (
        len(now) < len(then)
        or [each.name for each in now[given]] != then[given]
        or any(each.default is each.empty for each in now[len(then) :])
    ):
        return f"took ({parameters}) and takes {signature}"
    return None


def test_every_name_is_where_it_was_and_takes_the_same_arguments():
    faults = {address: fault_in(address, parameters) for address, parameters in RELEASED.items()}
    assert {address: fault for address, fault in faults.items() if fault} == {}


def test_the_check_notices_a_lost_name_and_a_changed_signature():
    assert fault_in("tools_app.runtime.database:never_there", "") == "is gone"
    assert fault_in("tools_app.runtime.never_there", "") == "is gone"
    assert "took" in fault_in("tools_app.runtime.database:as_refusal", "exception")


def test_the_table_holds_released_names_only():
    assert {f"tools_app.{old}" for old in MOVED} - RELEASED.keys() == set()


@pytest.mark.parametrize("old", [old for old in MOVED if "." not in old.partition(":")[2]])
def test_an_old_name_is_the_very_same_object(old):
    assert find(f"tools_app.{old}") is resolve_name(f"tools_app.{MOVED[old]}")


@pytest.mark.parametrize(("kind", "writes"), [("http", True), ("mcp", True), ("mock", False), ("?", False)])
def test_a_property_that_became_a_function_is_still_a_property(kind, writes):
    assert ToolSpec(name="pay", implementation={"kind": kind}, effect="write").writes_elsewhere is writes


def test_old_names_work_in_every_form_of_import_when_they_are_the_first_to_be_asked_for():
    program = """
import django
django.setup()
import tools_app.runtime.trials.batches
from tools_app.runtime import copies, news
from tools_app.runtime.database import in_database
from tools_app.loop.scratch import ScratchJournal
watcher = news.Watcher(None)
print(watcher.take_doubt(), watcher.take_doubt(), ScratchJournal().log.last_seq)
print(*(each.__name__ for each in (tools_app.runtime.trials.batches.rested, copies.restore, in_database)))
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert ran.stdout.split() == ["True", "False", "0", "finished", "restore", "in_writer"], ran.stderr
