"""A trial's failed runs as session files, for whoever has only what a CI job left behind."""

import re
from dataclasses import replace
from pathlib import Path

from tools_app import limits
from tools_app.formats.sessions import saved
from tools_app.models import Attempt, Batch
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import dumps
from tools_app.transfer.exports import as_saved
from tools_app.trials.results.verdict import TrialVerdict


def prepare(folder: Path, stem: str) -> None:
    """Makes the folder, and deletes an earlier run's files of this trial, which would pass for this one's.

    Nothing else there is touched.
    """
    if folder.is_file():
        raise Refusal(f"--save-failures takes a folder, and {folder} is a file.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if re.fullmatch(re.escape(stem) + r"-setup\d+-case\d+-run\d+\.json", path.name):
            path.unlink()


def save(batch: Batch, verdict: TrialVerdict, folder: Path, stem: str) -> int:
    """Writes each failed run to the folder as a session file, and returns how many.

    It leaves out a baseline's, which is meant to fail, and those that could not be judged.
    """
    count, per_repeat = 0, len(batch.plan.setups) * len(batch.plan.cases)
    for place, attempt in enumerate(batch.attempts.all()):
        report = attempt.report
        if attempt.session_id and verdict.is_judged(attempt.setup) and report.is_judged and not report.passed:
            name = f"{stem}-setup{attempt.setup + 1}-case{attempt.case + 1}-run{place // per_repeat + 1}.json"
            (folder / name).write_text(_as_file(attempt), encoding="utf-8")
            count += 1
    return count


def _as_file(attempt: Attempt) -> str:
    assert attempt.session
    whole = as_saved(attempt.session)
    failed = (check for check in attempt.shown_report.checks if not check.passed)
    note = "\n".join(f"Expected: {check.expected}. Got: {check.actual}" for check in failed).replace("\0", "")
    return dumps(
        saved.write(replace(whole, tags=["failed"], notes={len(whole.steps): note[: limits.NOTE_CHARS]}))
    )
