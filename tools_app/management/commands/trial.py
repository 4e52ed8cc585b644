"""The `trial` command: runs a trial file with no server, as in CI."""

import asyncio
import time
import traceback
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from tools_app.library.sources import following
from tools_app.management.options import add_sources, use_sources
from tools_app.management.terminal import line, say
from tools_app.models import Batch, Workspace
from tools_app.refusal import Refusal
from tools_app.runtime.database import in_writer
from tools_app.server import lifespan
from tools_app.transfer import failed_runs
from tools_app.trials import batches, real_writes
from tools_app.trials.files import converting, junit, trial_file, variables
from tools_app.trials.files.trial_file import FromSource, TrialFile
from tools_app.trials.plans import rewordings
from tools_app.trials.plans.plan import HOLDS_MASKS
from tools_app.trials.results.verdict import Standing, TrialVerdict

BELOW_THE_RATE, COULD_NOT_RUN = 1, 2
PROGRESS_INTERVAL_S = 1
BAR_WIDTH = 20

_WORDS: dict[Standing, str] = {"passed": "PASSED", "failed": "FAILED", "error": "NOT JUDGED"}


class Command(BaseCommand):
    help = "Run a trial file with no server. It exits with 1 below the pass rate, and with 2 if it could not run."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--min-pass-rate",
            type=_rate,
            default=1.0,
            metavar="RATE",
            help="for each set-up, as 0.9 or 90%%; default: 1",
        )
        parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML here")
        parser.add_argument(
            "--save-failures",
            type=Path,
            metavar="DIR",
            help="write each failed run here, as a session that imports, in place of this file's last ones",
        )
        parser.add_argument(
            "--allow-env",
            action="append",
            default=[],
            metavar="NAME",
            help="let the file send this environment variable to its servers; may be repeated",
        )
        add_sources(parser)

    def handle(self, *args: str, file: Path, min_pass_rate: float, **options: Any) -> None:
        report, failures = options["junit"], options["save_failures"]
        try:
            # At once, so that a run which is killed leaves no earlier report, and a bad path costs no tokens.
            _save(report, junit.write_error(file.name, "The trial did not finish."))
            if failures:
                failed_runs.prepare(Path(failures), file.stem)
            call_command("migrate", verbosity=0, skip_checks=True)
            has_sources = use_sources(options)
            name, batch = asyncio.run(self._run(file.read_bytes(), options["allow_env"], has_sources))
            verdict = TrialVerdict(batch.grid(), min_pass_rate)
            _save(report, junit.write(name, verdict.grid, min_pass_rate))
            if failures and (count := failed_runs.save(batch, verdict, Path(failures), file.stem)):
                self.stderr.write(f"Failed runs saved in {failures}: {count}", str)
        except Exception as error:
            # Python's own exit code for a crash is 1, which here means that the model failed.
            if not isinstance(error, OSError | Refusal):
                self.stderr.write(traceback.format_exc())
            with suppress(OSError):
                _save(report, junit.write_error(file.name, str(error)))
            raise CommandError(error, returncode=COULD_NOT_RUN) from None
        self._show(verdict)
        if verdict.standing != "passed":
            code = BELOW_THE_RATE if verdict.standing == "failed" else COULD_NOT_RUN
            raise CommandError(line(verdict.reason, 2000), returncode=code)

    async def _run(self, content: bytes, allowed: list[str], has_sources: bool) -> tuple[str, Batch]:
        async with lifespan.running():
            file = variables.with_shared_key(await trial_file.read(content))
            variables.check_allowed(file, allowed)
            await following.require_loaded(file.tools_that_may_run)
            if file.names_sources:
                await following.settled()
            for remark in _remarks_on(file, has_sources):
                self.stderr.write(line(remark, 500))
            workspace, _ = await in_writer(Workspace.objects.get_or_create, is_host=True)
            trial = await in_writer(converting.from_file, workspace, file, reads_environment=True)
            if warning := await in_writer(real_writes.warning_about, trial):
                self.stderr.write(line(warning, 4000))
            batch = await batches.start(trial)
            await self._follow(batch)
            return file.name, batch

    async def _follow(self, batch: Batch) -> None:
        """Shows a batch's progress until it has finished.

        A terminal gets one line that is drawn again and again. A log gets a line whenever the count has moved.
        """
        finishing, started, shown = asyncio.create_task(batches.jobs.finished(batch.id)), time.monotonic(), -1
        is_terminal, finished = self.stderr.isatty(), batch.attempts.filter(is_done=True)
        while True:
            is_over = finishing.done()
            done = await in_writer(finished.count)
            if is_terminal:
                bar = _bar(done, batch.plan.run_count, time.monotonic() - started)
                self.stderr.write(f"\r{bar}", str, ending="\n" if is_over else "")
                self.stderr.flush()
            elif done != shown:
                self.stderr.write(f"{(shown := done)} of {batch.plan.run_count} runs", str)
            if is_over:
                return
            await asyncio.wait([finishing], timeout=PROGRESS_INTERVAL_S)

    def _show(self, verdict: TrialVerdict) -> None:
        grid = verdict.grid
        for name in grid.plan.unoffered_tools:
            self.stderr.write(f"No set-up offers {line(name)}, which a check names.")
        for index, (setup, total) in enumerate(zip(grid.plan.setups, grid.totals(), strict=True)):
            role = "" if verdict.is_judged(index) else " (the baseline)"
            say(self.stdout, f"\n{line(setup.name)}{role}: {junit.summary(total.tally)}")
            for place, case in enumerate(grid.plan.cases):
                tally, standing = grid.tally(index, place), verdict.of_cell(index, place)
                mark = "" if standing == "passed" else f"  {_WORDS[standing]}"
                say(self.stdout, f"  {line(case.message, 70)}: {junit.summary(tally)}{mark}")
                for reason in junit.reasons(tally):
                    say(self.stdout, f"      {line(reason)}")
        say(self.stdout, f"\n{_WORDS[verdict.standing]}: {line(verdict.reason, 2000)}")


def _remarks_on(file: TrialFile, has_sources: bool) -> Iterator[str]:
    if file.holds_masks:
        yield HOLDS_MASKS
    yield from map(rewordings.UNUSED.format, rewordings.unused(file))
    if has_sources and not file.names_sources:
        yield "This file names no tool by its source, so a description that changes in the code changes nothing here."
    for setup in file.setups:
        if setup.descriptions and any(isinstance(tool, FromSource) for tool in setup.tools):
            yield (
                f"The file has its own description of {', '.join(setup.descriptions)}, so the code's is not tested. "
                "Once the code has it, take it out of `descriptions`."
            )


def _bar(done: int, total: int, seconds: float) -> str:
    filled, passed = "#" * (BAR_WIDTH * done // total), timedelta(seconds=int(seconds))
    bar = f"[{filled:-<{BAR_WIDTH}}] {done} of {total} runs, {passed}"
    if 0 < done < total:
        bar += f", about {timedelta(seconds=round(seconds / done * (total - done)))} left"
    # Padded, to cover a longer line from before.
    return bar.ljust(BAR_WIDTH + 52)


def _save(report: Path | None, text: str) -> None:
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(text, encoding="utf-8")


def _rate(text: str) -> float:
    rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= rate <= 1:
        raise ArgumentTypeError("give a share such as 0.9, or a percentage such as 90%")
    return rate
