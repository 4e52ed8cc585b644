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
TOOLS: dict[str, JsonObject] = {}
context: dict[str, str] = {}
state: JsonObject = {}
