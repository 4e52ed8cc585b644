"""Stand-ins for what each export writes out from its session, at the top of the program."""

from tools_app.schema.strict_json import JsonObject

MODEL: str = ""
BASE_URL: str | None = None
# The first of these that is set holds the model's key.
KEY_VARIABLES: list[str] = []
# The variable that holds each of the model's secret headers.
HEADER_VARIABLES: dict[str, str] = {}
SYSTEM: str = ""
FIRST_MESSAGE: str = ""
MAX_ROUNDS: int = 0
# What the first request's body holds besides the conversation, and each later one's. Only the first forces a call.
FIRST_SETTINGS: JsonObject = {}
SETTINGS: JsonObject = {}
TOOLS: dict[str, JsonObject] = {}
context: dict[str, str] = {}
state: JsonObject = {}
