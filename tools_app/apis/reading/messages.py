"""The base of each API's reader of messages. The loop, the recorder and the importer all read through one."""

from collections.abc import Iterable
from typing import ClassVar

from tools_app.apis.reading.content import parts_of, words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject

# The schema of a tool that the application runs, and whose arguments the vendor defines.
ANY_ARGUMENTS = {"type": "object"}


class MessageReader:
    """Reads one API's requests, messages and token counts. Each `is_…` says whether something has that API's shape."""

    # The keys under which a request holds its system prompt.
    system_keys: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *others: "MessageReader") -> None:
        """`others` are asked about the parts that this API does not have. Gateways and frameworks mix them."""
        self._readers = (self, *others)

    def is_request(self, body: JsonObject) -> bool:
        return False

    def is_response(self, body: JsonObject) -> bool:
        return False

    def request_in(self, response: JsonObject) -> JsonObject | None:
        """The request that a response answers, if it repeats that."""
        return None

    def is_message(self, message: JsonObject) -> bool:
        return False

    def is_usage(self, counts: JsonObject) -> bool:
        return False

    def usage(self, counts: JsonObject) -> Usage:
        raise NotImplementedError

    def history(self, entries: list[Json]) -> list[Json]:
        """A request's history as messages, where the API also takes something shorter."""
        return entries

    def read(self, message: JsonObject, transcript: Transcript) -> None:
        """Reads one entry of a history."""
        raise NotImplementedError

    def read_settings(self, body: JsonObject, transcript: Transcript) -> None:
        """Reads what a request says beside its history, its system prompt, its tools and the usual settings."""

    def kept_by_server(self, body: JsonObject) -> tuple[str, str]:
        """The ids of the response that a request goes on from, and of its conversation, where a server keeps those."""
        return "", ""

    def read_reply_part(self, part: JsonObject, reply: Reply, transcript: Transcript) -> bool:
        """Reads a part of a reply that is particular to this API. False for any other."""
        return False

    def read_given_part(self, part: JsonObject, transcript: Transcript) -> bool:
        """Reads a part of a user's or system message that is particular to this API. False for any other."""
        return False

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        """The plain definitions that an entry of `tools` stands for, if it is of a kind particular to this API."""
        return None

    def read_tools(self, tools: Iterable[Json], transcript: Transcript) -> None:
        """Offers tools to the model, from this point in the transcript on."""
        definitions: list[Json] = []
        for tool in tools:
            is_plain = not isinstance(tool, dict) or tool.get("type") == "function"
            read = () if is_plain else (each.read_tool(tool, transcript) for each in self._readers)
            definitions += next((each for each in read if each is not None), [tool])
        transcript.offer(definitions)

    def read_reply_content(self, content: Json, reply: Reply, transcript: Transcript) -> None:
        for part in parts_of(content):
            if part.get("type") == "text" or not any(
                each.read_reply_part(part, reply, transcript) for each in self._readers
            ):
                reply.text += words_in(part, transcript)

    def read_user_content(self, content: Json, transcript: Transcript) -> None:
        transcript.say(*self._texts_given(content, transcript))

    def read_system_content(self, content: Json, transcript: Transcript) -> None:
        parts = content["parts"] if isinstance(content, dict) and "parts" in content else content
        texts = filter(transcript.client.is_prompt, self._texts_given(parts, transcript))
        transcript.instruct("\n".join(filter(None, texts)))

    def reply_from(self, content: Json) -> Reply:
        """Reads the parts of a reply that has just come, exactly as they will be read in the next request."""
        transcript = Transcript()
        try:
            with transcript.one_reply():
                self.read_reply_content(content, reply := transcript.reply(), transcript)
        except Refusal as refusal:
            raise ValueError(refusal.message) from None
        transcript.end_message()
        reply.has_other_parts |= bool(transcript.run.notes)
        return reply

    def _texts_given(self, content: Json, transcript: Transcript) -> list[str]:
        return [
            words_in(part, transcript)
            for part in parts_of(content)
            if part.get("type") == "text"
            or not any(each.read_given_part(part, transcript) for each in self._readers)
        ]


def free_text_tool(definition: JsonObject) -> JsonObject:
    """A custom tool, which takes free text, as a tool with that one argument."""
    schema = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    return {
        "name": definition.get("name"),
        "description": definition.get("description"),
        "parameters": schema,
        "is_free_text": True,
    }
