"""What someone is shown of a step before they rerun from it."""

from dataclasses import dataclass

from django.utils.functional import cached_property

from tools_app.apis import SCRIPTED
from tools_app.comparison.changes import changes_between, subjects
from tools_app.findings.failures import is_failure
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.rounds import Round
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.loop.steps import Step, ToolResult
from tools_app.models import Session
from tools_app.refusal import NotFound
from tools_app.reruns.forks import forked_from, is_an_applications, tools_as_they_are
from tools_app.reruns.rerun import reach_of, round_at, setup_at
from tools_app.runtime.access.viewer import Viewer
from tools_app.runtime.playbacks import playback_of
from tools_app.timeline.rows import Row

# How far around the step we look for the tools that its turn called.
STEPS_AROUND = 60


@dataclass
class StartingPoint:
    session: Session
    viewer: Viewer
    seq: int

    def __post_init__(self) -> None:
        if not self.session.turn_of(self.seq):
            raise NotFound("This session has no such step.")

    @property
    def mask(self) -> Mask:
        return self.viewer.mask(self.session.current_mask)

    @property
    def step(self) -> Step:
        return self._shown[self.seq]

    @property
    def has_failed(self) -> bool:
        return is_failure(self._shown, self.step)

    @cached_property
    def round(self) -> Round | None:
        return round_at(self._log, self.seq)

    @cached_property
    def setup(self) -> Setup:
        return setup_at(self.session, self.round, self.viewer.is_owner)

    @cached_property
    def shown_setup(self) -> Setup:
        return self.mask.setup(self.setup) if self.mask.values else self.setup

    @cached_property
    def deleted_tools(self) -> list[str]:
        """The names of the offered tools that have left the library since, and so cannot run."""
        tools = [tool for tool in self.setup.tools if tool.id] if self.viewer.is_owner else []
        kept = self.session.workspace.tools.filter(id__in=[tool.id for tool in tools], is_gone=False)
        ids = set(map(str, kept.values_list("id", flat=True)))
        return [tool.name for tool in tools if tool.id not in ids]

    @property
    def starts(self) -> list[tuple[int, str]]:
        """The labelled steps to start from: this one, and the earlier ones of its turn that had the same tools."""
        starts = {self.seq: f"This step: {self.seq}, {Row(self.step, self._shown).style.label.lower()}"}
        if call := self._log.call_of(self.step):
            starts[call.round.request.seq] = f"The request that led to it: step {call.round.request.seq}"
        if self._asked != self.seq and _names_in(self.setup_at(self._asked)) == _names_in(self.setup):
            starts[self._asked] = f"The turn’s message: step {self._asked}"
        return list(starts.items())

    def setup_at(self, start: int) -> Setup:
        """Returns the set-up at a step, as a rerun of this viewer's would take it over."""
        is_at_hand = start >= self._log.steps[0].seq
        log = (
            self._log if is_at_hand else self.session.stored_log.rounds(start, reach_of(self.session, start))
        )
        setup = setup_at(self.session, round_at(log, start), self.viewer.is_owner)
        return setup if self.viewer.is_owner or not self.mask.values else self.mask.setup(setup)

    @property
    def start_for_a_finding(self) -> int:
        """The step to rerun from for a finding here.

        A faulty call is asked for again, from its request. A faulty result is there to be reworded.
        """
        call = self._log.call_of(self.step)
        is_the_calls_fault = call and not (
            isinstance(self.step, ToolResult) and call.validation and call.validation.ok
        )
        return call.round.request.seq if call and is_the_calls_fault else self.seq

    @property
    def is_unanswered(self) -> bool:
        return isinstance(self.step, ToolResult) and self.step.is_unanswered

    @cached_property
    def current_tools(self) -> list[OfferedTool]:
        return tools_as_they_are(self.session) if self.viewer.is_owner else self.setup.tools

    @cached_property
    def tools_changed_since(self) -> list[str]:
        now = self.setup.model_copy(update={"tools": self.current_tools})
        has_library_tools = any(tool.id for tool in self.current_tools)
        return (
            list(map(self.mask.text, subjects(changes_between(self.setup, now)))) if has_library_tools else []
        )

    @property
    def is_in_a_fork(self) -> bool:
        """Whether the session is a fork of another answer to this turn."""
        return bool(forked_from(self.session, self.seq))

    @cached_property
    def tools_called(self) -> list[str]:
        turn = next(each for each in self._shown.turns() if each[0].seq <= self.seq <= each[-1].seq)
        return list(dict.fromkeys(call.step.name for step in turn if (call := self._shown.call_of(step))))

    @cached_property
    def linked(self) -> list[str]:
        playback = playback_of(self.session) if self.viewer.is_owner else None
        return playback.live if playback else []

    @property
    def lends_its_script(self) -> bool:
        """Whether the model is someone else's scripted one, which is copied for the fork."""
        return (
            self.setup.model.api == SCRIPTED
            and not self.viewer.is_owner
            and self.session.origin != Session.Origin.IMPORT
        )

    @cached_property
    def is_an_applications(self) -> bool:
        return is_an_applications(self.session, self._log)

    @cached_property
    def _asked(self) -> int:
        return self.session.stored_log.start_of_turn(self.session.turn_of(self.seq) or 1) or 1

    @cached_property
    def _log(self) -> Log:
        return self.session.stored_log.rounds(
            max(self._asked, self.seq - STEPS_AROUND),
            max(self.seq + STEPS_AROUND, reach_of(self.session, self.seq)),
        )

    @cached_property
    def _shown(self) -> Log:
        return self.mask.log(self._log)


def _names_in(setup: Setup) -> list[str]:
    return [tool.name for tool in setup.tools]
