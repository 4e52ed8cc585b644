"""A journal that is kept in memory only, for putting a log together before it is saved or exported."""

from tools_app.loop.controls import Controls, Pauses
from tools_app.loop.log import Log
from tools_app.loop.ports import Channel
from tools_app.loop.steps import Step


class MemoryJournal:
    def __init__(self, log: Log | None = None) -> None:
        self.log = Log(log.steps, log.setups) if log else Log()
        self.controls = Controls(Pauses())

    def add(self, step: Step, wire: bytes | None = None) -> None:
        self.log.append(step.model_copy(update={"seq": self.log.last_seq + 1}))

    async def commit(self) -> None:
        pass

    def stream(self, channel: Channel, text: str) -> None:
        pass
