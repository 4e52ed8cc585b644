"""The habits of a program that calls a model, as far as they change what its requests mean."""

from collections.abc import Mapping
from typing import NamedTuple

from tools_app.loop.steps import CallError
from tools_app.schema.strict_json import Json, JsonObject


class ClientIds(NamedTuple):
    """What a client says of where a request belongs."""

    conversation: str = ""
    # The conversation that began it, for a sub-agent or a side request.
    caller: str = ""
    # It is no turn of any conversation, though it may quote one: it asks for a title, say.
    is_side: bool = False
    # The client has no ids, but opens a sub-agent's conversation with the very words of the call that begins it.
    repeats_tasks: bool = False


class Client:
    """An application of which nothing is known. `formats/runs/clients/` has a subclass for each that is."""

    def recognises(self, headers: Mapping[str, str], body: JsonObject) -> bool:
        """Whether this client sent a request. One from a file has no headers."""
        return False

    def ids(self, headers: Mapping[str, str], body: JsonObject) -> ClientIds:
        return ClientIds()

    def restore(self, history: list[Json], body: JsonObject) -> list[Json]:
        """The history in its API's own terms, where the client has written calls or results as something else."""
        return history

    def is_prompt(self, text: str) -> bool:
        """Whether a block of the system prompt is meant for the model."""
        return True

    def split(self, text: str) -> tuple[str, str]:
        """Splits a text in the user's role into what a person typed, and the context that the client injected."""
        return text, ""

    def is_summary(self, context: str) -> bool:
        """Whether injected context is a summary that has taken the place of the history."""
        return False

    def asks_for_summary(self, context: str) -> bool:
        """Whether injected context asks for a summary to compact the history with. That is no answer to the user."""
        return False

    def error_in(self, content: str) -> CallError | None:
        """The error that a result states in the client's own words, such as an exit code other than 0."""
        return None
