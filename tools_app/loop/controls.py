"""What a person sets to steer the loop: pauses, a fault to inject into the next call, and results to play back."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from tools_app import limits
from tools_app.loop.playback import Player
from tools_app.loop.stages import Execute, Stage
from tools_app.loop.steps import CallFault, ResultFault
from tools_app.loop.values import Value

Fault = CallFault | ResultFault
# What Next or Continue chose for the rest of a turn.
Pace = Literal["", "step", "run"]


class Pauses(Value):
    stepping: bool = False
    # Names of tools. The loop pauses before one of them runs.
    breakpoints: list[str] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)


@dataclass
class Controls:
    """The pauses, the fault to inject and the playback that apply to a session's run."""

    pauses: Pauses
    pace: Pace = ""
    fault: Fault | None = None
    player: Player | None = None

    def pauses_before(self, stage: Stage) -> bool:
        if self.pace == "step" or (self.pauses.stepping and self.pace != "run"):
            return True
        return isinstance(stage, Execute) and any(
            call.step.name in self.pauses.breakpoints for call in stage.calls
        )
