"""Every limit on size, nesting, time and rate. `docs/limits.md` states them for users."""

KB = 1024
MB = 1024 * KB

UPLOAD_BYTES = 10 * MB
SESSION_FILE_BYTES = 64 * MB
# What the host may import, so that any file which was exported comes back.
OWN_FILE_BYTES = 2048 * MB
# A client that is still sending often misses a refusal, so up to this much is read and thrown away.
DRAINED_BYTES = 100 * MB
UNPACKED_BODY_BYTES = 512 * MB
IMPORT_SECONDS = 60
IMPORTS_AT_ONCE = 4
FILES_PER_IMPORT = 1000
SESSIONS_PER_IMPORT = 50_000
SESSIONS_PER_LIST = 10_000
SHARED_LISTS = 200
PYTHON_FILE_CHARS = 2 * MB
FORM_FIELDS = 40_000
JSON_DEPTH = 64

NAME_CHARS = 100
TAGS_CHARS = 500
NOTE_CHARS = 10_000
MESSAGE_CHARS = 100_000
# A system prompt or a message that a rerun or a trial takes from a run.
RUN_PROMPT_CHARS = 4_000_000
DESCRIPTION_CHARS = 20_000
SCHEMA_BYTES = 256 * KB
SOURCE_CHARS = 100_000
TOOL_BYTES = 2 * MB
IMPORTED_TOOL_BYTES = 50 * MB
SCRIPT_BYTES = 256 * KB

REVISIONS_PER_TOOL = 20
TOOLS_PER_IMPORT = 10_000
TOOLS_PER_SESSION = 512
STEPS_PER_SESSION = 50_000
WORDS_PER_SESSION = 20_000
ROUNDS_PER_TURN = 100
CALLS_PER_REPLY = 128
RUNS_PER_WORKSPACE = 500

RUNS_PER_TRIAL = 5000
SETUPS_PER_TRIAL = 12
CASES_PER_TRIAL = 500
CHECKS_PER_CASE = 50
# Of all its cases' recorded results and context. Its file must still fit an upload.
RECORDED_BYTES_PER_TRIAL = 8 * MB
# An application's request in a trial's case, before it is compressed.
PACKED_REQUEST_BYTES = 16 * MB
TRIAL_CONCURRENCY = 16

SESSIONS_PER_QUESTION = 2000
QUESTION_CHARS = 2000
# Of one session, as a judging model reads it: about 30,000 tokens.
JUDGED_CHARS = 100_000

ARGUMENT_CHARS = 1 * MB
VALIDATION_SECONDS = 2
TOOL_SECONDS = 600
CACHE_SECONDS = 7 * 24 * 3600
RESULT_BYTES = 1 * MB
TOOL_OUTPUT_BYTES = 8 * MB
STATE_BYTES = 256 * KB
PRINTED_BYTES = 64 * KB
SANDBOX_MEMORY_BYTES = 128 * MB

# In base64 it is then 5 MB, the most that every API takes.
PICTURE_BYTES = 3840 * KB
PICTURES_PER_STEP = 20
PICTURES_PER_REQUEST = 20
PICTURE_BYTES_PER_REQUEST = 12 * MB

LOAD_SECONDS = 60
TRAFFIC_MESSAGES = 200
TRAFFIC_MESSAGE_CHARS = 8000
MCP_SESSIONS = 200
MCP_SESSION_IDLE_SECONDS = 3600

URL_CHARS = 32_000
CONNECT_SECONDS = 10
RESPONSE_BYTES = 32 * MB
RESPONSE_SECONDS = 600
STALL_SECONDS = 180
RETRY_WAIT_SECONDS = 120
# Of any setting or budget: what a 32-bit column holds.
TOKENS = 2_000_000_000

RECORDED_REQUEST_BYTES = 32 * MB
RECORDED_PER_MINUTE = 60_000
RECORDED_AT_ONCE = 2000
# An application chooses its own patience, so a recorder has more than our loop.
RELAY_SECONDS = 3600
RELAY_STALL_SECONDS = 900
SPANS_PER_REQUEST = 10_000
# Paths under a recorder that are counted apart, of requests that belong in no session.
OTHER_PATHS_COUNTED = 20
MOST_SESSIONS_KEPT = 100_000
# Requests that have been passed on, and are still to be saved.
UNSAVED_BYTES = 256 * MB
# How long an application, or a server that is stopping, waits for them while none can be saved.
SAVING_STALL_SECONDS = 60

GUESTS_PER_ROOM = 1000
LENT_OUTPUT_TOKENS = 1_000_000
JOINS_PER_MINUTE = 1200
WRONG_CODES_PER_MINUTE = 300
WRONG_PASSWORDS_PER_MINUTE = 10

GUEST_BYTES = 40 * MB
GUEST_ROWS = {
    "sessions": 2000,
    "tools": 500,
    "chat_models": 50,
    "trials": 50,
    "questions": 50,
    "recorders": 20,
    "sources": 20,
}
GUEST_SIGN_INS = 20
GUEST_RUNS = 4
GUEST_MCP_SESSIONS = 4
GUEST_CHANGES_PER_MINUTE = 600
GUEST_RUNS_PER_TRIAL = 200
GUEST_TOOL_SECONDS = 30
GUEST_RESULT_BYTES = 64 * KB
GUEST_RECORDED_REQUEST_BYTES = 2 * MB
GUEST_RECORDED_PER_MINUTE = 600
GUEST_SESSIONS_KEPT = 200

# Work on more than this goes to a child process, where it cannot hold up the server.
LARGE_STEPS = 2000
LARGE_BYTES = 8 * MB
LARGE_FILE_BYTES = 128 * KB


def is_large(steps: int, size: int) -> bool:
    return steps > LARGE_STEPS or size > LARGE_BYTES
