"""Hands jobs out, shows how they go, and says how each ended."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager

from ..io.results.folder import ResultFolder, Run
from .executors import executor_for
from .exits import ExitCode, print_problem
from .job import Outcome, RecordingJob, cause_of
from .progress import progress_bars

_POLL_S = 0.1


def run_batch(jobs: list[RecordingJob], at_once: int = 1, scheduler: str | None = None) -> ExitCode:
    statuses: Counter[str] = Counter()
    names = {str(job.out): job.out.name if len(jobs) > 1 else job.source.name for job in jobs}
    with (
        executor_for(len(jobs), at_once, scheduler) as (submit, channel),
        _stop_requests() as requests,
        progress_bars(len(jobs)) as bars,
    ):
        pending = {submit(job): job for job in jobs}
        try:
            while pending:
                ended = wait(pending, _POLL_S, FIRST_COMPLETED).done
                if requests:
                    channel.stop.set()
                for _ in range(channel.progress.qsize()):
                    out, frames, expected = channel.progress.get()
                    bars.advance(names[out], frames, expected)
                for future in [each for each in pending if each in ended]:
                    job, outcome = pending.pop(future), _outcome(future)
                    bars.finish(names[str(job.out)])
                    _print_outcome(job, outcome)
                    statuses[outcome.status] += 1
        finally:
            channel.stop.set()
    if len(jobs) > 1:
        print(f"{len(jobs)} recordings: {', '.join(f'{count} {status}' for status, count in sorted(statuses.items()))}")
    if statuses["interrupted"]:
        return ExitCode.INTERRUPTED
    return ExitCode.FAILED if statuses["failed"] else ExitCode.USAGE if statuses["refused"] else ExitCode.DONE


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM only ask, so that every file is closed whole. A second one ends the process at once."""
    requests: list[int] = []

    def note(number: int, _: object) -> None:
        requests.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _outcome(future: Future[Outcome]) -> Outcome:
    error = future.exception()  # An unexpected error must not stop the other recordings either.
    return future.result() if error is None else Outcome("failed", cause_of(error))


def _print_outcome(job: RecordingJob, outcome: Outcome) -> None:
    run = outcome.run
    if outcome.status == "skipped":
        print(f"{job.source}: skipped, already finished in {job.out} (--overwrite does it again)", flush=True)
        return
    for warning in run.warnings if run else ():
        print_problem(f"{job.source}: {warning}", "warning")
    if run and run.complete and outcome.status == "done":
        folder = ResultFolder(job.out)
        maps = [each.name for each in (folder.geojson_file, folder.kml_file, folder.report_file) if each.exists()]
        on_a_map = f"\n  the map is in {', '.join(maps)}" if maps else ""
        print(f"{job.source}: {_summary(run)}\n  results in {job.out}{on_a_map}", flush=True)
    elif outcome.cause:
        kept = f"\n  {run.frames} frames are in {job.out}, marked incomplete" if run else ""
        print_problem(f"{job.source}: {outcome.cause}{kept}")


def _summary(run: Run) -> str:
    states = ", ".join(f"{count} {state}" for state, count in Counter(run.states).most_common())
    unreadable = f"; {run.unreadable} of the lost unreadable" if run.unreadable else ""
    speed = f"{run.seconds:.1f} s, {run.frames / max(run.seconds, 1e-3):.0f} frames/s"
    return f"{run.frames} frames ({states}{unreadable}), {run.tracks} tracks, {run.events} events, in {speed}"
