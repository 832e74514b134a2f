"""Takes the measurements. A failure costs only its own figure."""

import sys
import time
from collections.abc import Callable

from job import PEERS, Engines, NoTiming, Timing
from plan import ONE_ROUND, Plan

MAX_ROUNDS = 7


class Bench:
    def __init__(self, engines: Engines) -> None:
        self.engines = engines
        self.has_failed = False

    def note(self, what: str, reason: NoTiming, is_fault: bool) -> None:
        print(f"{'error' if is_fault else 'note'}: {what}: {reason}", file=sys.stderr)
        self.has_failed |= is_fault

    def best(self, rows: Plan, seconds: float) -> dict[str, dict[str, Timing]]:
        """The best of a few rounds. Each goes through the whole plan, so that a slow minute of
        the machine's cannot spoil all the rounds of one row."""
        best: dict[str, dict[str, Timing]] = {title: {} for title in rows}
        end = time.monotonic() + seconds
        for turn in range(MAX_ROUNDS if rows else 0):
            print(f"round {turn + 1}", file=sys.stderr)
            for title, jobs in rows.items():
                for engine, job in jobs.items():
                    old = best[title].get(engine)
                    if turn > 0 and (old is None or engine in ONE_ROUND):
                        continue
                    try:
                        new = self.engines.time(engine, job)
                    except NoTiming as reason:
                        self.note(f"{title}, on {engine}", reason, engine not in PEERS)
                        continue
                    old = old or new
                    median = min(old.median, new.median)
                    best[title][engine] = Timing(median, max(old.rate, new.rate))
            if time.monotonic() > end:
                break
        return best

    def section(self, title: str, measure: Callable[[], str]) -> str:
        try:
            return f"\n### {title}\n\n{measure()}"
        except NoTiming as reason:
            self.note(title, reason, True)
            return ""
