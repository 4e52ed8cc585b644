"""Names of the first release that have moved, and an import hook that keeps them where they were.

Programs may use them, and migration 0001 does. Our own code uses the new names.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from pkgutil import resolve_name
from types import ModuleType

_PACKAGE = "tools_app."

# Old and new, within `tools_app`: a module, a `module:name` or a `module:Class.member`.
MOVED = {
    "analysis.checks": "analysis.trials.checks",
    "analysis.checks:checks_met_by": "analysis.trials.suggested_checks:checks_met_by",
    "analysis.comparison:facts_of_setup": "analysis.outlines:facts_of_setup",
    "analysis.findings:DEPEND_ON_HISTORY": "retired:DEPEND_ON_HISTORY",
    "analysis.grid": "analysis.trials.grid",
    "analysis.plans": "analysis.trials.plans",
    "analysis.plans:Message": "analysis.trials.cases:Message",
    "analysis.rates": "analysis.trials.rates",
    "api.session_bodies:Progress": "api.session_bodies:TurnOut",
    "api.trials:Result": "api.trials:CellOut",
    "executors.sandbox:Fault": "executors.sandbox:CodeError",
    "formats.sessions.messages": "retired",
    "formats.sessions.program.tools:literal": "executors.exporting:literal",
    "forms.implementations:FORMS": "retired:FORMS",
    "forms.setup:EFFORTS": "providers.dialect:EFFORTS",
    "forms.trial:CaseForm": "forms.case:CaseForm",
    "forms.trial:CheckForm": "forms.case:CheckForm",
    "forms.trial:CheckFormSet": "forms.case:CheckFormSet",
    "forms.trial:KINDS": "forms.case:KINDS",
    "lessons.goals:Result": "lessons.goals:CallEndsWith",
    "loop.masking:SHORTEST_TRACED": "loop.spotting:SHORTEST_TRACED",
    "loop.masking:UNMISTAKABLE": "loop.spotting:UNMISTAKABLE",
    "loop.patterns": "retired",
    "loop.scratch": "loop.memory_journal",
    "loop.scratch:ScratchJournal": "loop.memory_journal:MemoryJournal",
    "loop.setup:ToolSpec.writes_elsewhere": "executors.checks:writes_elsewhere",
    "providers.probe:Fault": "providers.probe:Culprit",
    "runtime.audit": "review.audit",
    "runtime.copies": "review.forks",
    "runtime.copies:foreign_remote_tools": "library.pinned:foreign_remote_tools",
    "runtime.copies:library_entries": "library.pinned:library_entries",
    "runtime.copies:restore": "review.imports:restore",
    "runtime.copies:unpin": "library.pinned:unpin",
    "runtime.database:in_database": "runtime.database:in_writer",
    "runtime.database:in_thread": "runtime.database:in_reader",
    "runtime.indexing": "review.indexing",
    "runtime.learning": "workshops.learning",
    "runtime.learning:STUCK_AFTER": "workshops.standings:STUCK_AFTER",
    "runtime.learning:STUCK_AFTER_TURNS": "workshops.standings:STUCK_AFTER_TURNS",
    "runtime.learning:STUCK_AFTER_WRONG_ANSWERS": "workshops.standings:STUCK_AFTER_WRONG_ANSWERS",
    "runtime.learning:Standing": "workshops.standings:Standing",
    "runtime.learning:standings": "workshops.standings:standings",
    "runtime.library": "library.adding",
    "runtime.lifespan": "server.lifespan",
    "runtime.news": "live.news",
    "runtime.news:Watcher.take_doubt": "live.news:Watcher.pop_must_reread",
    "runtime.rates": "access.rates",
    "runtime.recovery:INDEXED_AT_A_TIME": "server.chores:INDEXED_AT_A_TIME",
    "runtime.recovery:INTERVAL_S": "server.chores:INTERVAL_S",
    "runtime.recovery:keep_watch": "server.chores:keep_watch",
    "runtime.recovery:logger": "server.chores:logger",
    "runtime.relay": "live.relay",
    "runtime.rooms": "workshops.rooms",
    "runtime.runs:Run.rested": "runtime.runs:Run.finished",
    "runtime.search": "review.search",
    "runtime.trials": "trials",
    "runtime.trials.attempts": "trials.attempts",
    "runtime.trials.batches": "trials.batches",
    "runtime.trials.batches:rested": "trials.batches:finished",
    "runtime.trials.planning": "trials.planning",
    "runtime.trials.planning:as_file": "trials.files:as_file",
    "runtime.trials.planning:from_file": "trials.files:from_file",
    "runtime.trials.planning:without_broken_setups": "trials.files:without_broken_setups",
    "runtime.tries": "library.tries",
    "runtime.visitors": "access.visitors",
    "schema.advice": "schema.editor.advice",
    "schema.advice:snake_case": "schema.fields:snake_case",
    "schema.controls": "schema.editor.controls",
    "schema.controls:core_of": "schema.walking:core_of",
    "schema.controls:lines": "schema.typed_text:lines",
    "schema.rows": "schema.editor.rows",
    "schema.strict_modes": "schema.editor.strict_modes",
    "timeline.exports": "review.exports",
    "timeline.frames:TURNS_SHOWN": "retired:TURNS_SHOWN",
    "timeline.frames:window_context": "retired:window_context",
    "timeline.rows:faults_of": "timeline.rows:offending_paths",
    "timeline.viewer": "access.viewer",
    "timeline.workspace_file": "review.workspace_file",
    "views.review:PAIRS_SHOWN": "views.comparing:PAIRS_SHOWN",
    "views.review:SUGGESTIONS": "views.comparing:SUGGESTIONS",
    "views.review:TURNS_REPLAYED": "retired:TURNS_REPLAYED",
    "views.review:TURNS_TIMED": "retired:TURNS_TIMED",
    "views.review:comparison": "views.comparing:comparison",
    "views.review:fork": "views.rerunning:fork",
    "views.sessions:import_file": "views.importing:import_file",
    "views.timeline:pins": "views.remarks:pins",
    "views.timeline:remarks": "retired:remarks",
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE):
            return None
        if name.removeprefix(_PACKAGE) in MOVED:
            return ModuleSpec(name, _OldModuleLoader())
        spec = PathFinder.find_spec(name, path) if _old_names_in(name) else None
        if spec and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
        return spec


class _OldModuleLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        """The old name gets the very same module, so that its state is not held twice."""
        new = MOVED[module.__name__.removeprefix(_PACKAGE)]
        sys.modules[module.__name__] = import_module(_PACKAGE + new)


class _OldNamesLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        old_names = _old_names_in(module.__name__)
        vars(module)["__getattr__"] = partial(_look_up, module.__name__, old_names)
        for old, new in old_names.items():
            if "." in old:
                owner, member = old.split(".")
                setattr(getattr(module, owner), member, _old_member(new))


def _old_names_in(module: str) -> dict[str, str]:
    """What has left the module that goes by this name today."""
    parted = ((*old.partition(":"), new) for old, new in MOVED.items())
    return {name: new for old, _, name, new in parted if name and _PACKAGE + MOVED.get(old, old) == module}


def _look_up(module: str, old_names: dict[str, str], name: str) -> object:
    if name not in old_names:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(_PACKAGE + old_names[name])


def _old_member(new: str) -> property:
    """It is now another member of its class, or a function that takes the instance."""
    if not (member := new.partition(":")[2].partition(".")[2]):
        return property(lambda instance: resolve_name(_PACKAGE + new)(instance))
    return property(attrgetter(member), lambda instance, value: setattr(instance, member, value))
