"""How well a model finds what went wrong: `python -m tests.benchmarks.judge_agreement FILE BASE_URL MODEL`.

The file has a Chat Completions request on each line, with `metadata.solved` and, if that is false, the place of each
faulty message in `metadata.failures`. The model is behind a Chat Completions server, and its key is in MODEL_API_KEY.
`docs/questions.md` gives the method.
"""

import os
import sys
import time
from pathlib import Path

from tests.benchmarks.common import product
from tests.benchmarks.finding_rates import conversations_in

BEGIN_A_MESSAGE = ("user_message", "model_response", "tool_result")


def message_at(seq, steps, messages):
    """The place among the messages of the one that a step came from, or None for the system prompt."""
    begun = [step["seq"] for step in steps if step["kind"] in BEGIN_A_MESSAGE]
    assert len(begun) == len(messages) - 1, "each message after the system prompt is to make one such step"
    return sum(each <= seq for each in begun) if seq and steps[seq - 1]["kind"] != "request" else None


def report(api, rows, model):
    sessions = [api.imported(row) for row in rows]
    for session, row in zip(sessions, rows, strict=True):
        session.change(verdict="good" if row["metadata"]["solved"] else "bad")
    started = time.monotonic()
    asked = api.ok("questions", {"question": "What went wrong?", "model": model["id"], "q": ""})
    print(f"{time.monotonic() - started:.0f} s", asked["counts"], asked["agreement"])
    answers = {each["session"]: each for each in api.ok(f"questions/{asked['id']}/answers")["items"]}
    print(f"shortened: {sum(each['shortened'] for each in answers.values())}")
    flagged, roots, faults = {True: [], False: []}, 0, 0
    for session, row in zip(sessions, rows, strict=True):
        answer, labels = answers[session.id], row["metadata"].get("failures", [])
        flagged[row["metadata"]["solved"]].append(is_yes := answer["answer"] == "yes")
        if is_yes and labels:
            place = message_at(answer["seq"], session.read()["steps"], row["messages"])
            faults += any(each["message"] == place for each in labels)
            roots += any(each["message"] == place and each["is_root_cause"] for each in labels)
    for is_solved, label in ((True, "solved"), (False, "failed")):
        print(f"yes for {sum(flagged[is_solved])} of {len(flagged[is_solved])} {label}")
    print(f"of the failed, it cites a labelled message in {faults}, and the root cause in {roots}")


if __name__ == "__main__":
    os.environ |= {"PLAYGROUND_TOKEN": "token-for-benchmarks", "DATABASE_URL": "", "REDIS_URL": ""}
    file, base_url, name = sys.argv[1:]
    with product() as (_, api, _):
        api.timeout = None
        fields = {
            "name": name,
            "base_url": base_url,
            "model": name,
            "api_key": os.environ.get("MODEL_API_KEY", ""),
        }
        report(api, conversations_in(Path(file)), api.model(**fields))
