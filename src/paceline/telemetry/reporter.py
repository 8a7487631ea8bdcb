"""The one thread that reports for all of a process's governors."""

import atexit
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Final, Protocol

log = logging.getLogger("paceline")

EVERY_S: Final = 1.0
#: How long a process that is ending waits for a round that is under way.
_FAREWELL_S: Final = 1.0


class Source(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def report(self) -> None: ...

    def finish(self) -> None: ...


class Reporter:
    """It takes no lock that a request takes, so a signal handler or a fork cannot hang on it."""

    def __init__(self) -> None:
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        atexit.register(self.see_off)

    def enrol(self, source: Source) -> None:
        """Report for *source*, and keep it alive, for as long as it is busy."""
        self._sources.add(source)
        # A process that is shutting down can start no thread.
        with suppress(IndexError, RuntimeError):
            self._unstarted.pop().start()
            # A child of multiprocessing runs these, and not `atexit`.
            if workers := sys.modules.get("multiprocessing.util"):
                workers.Finalize(None, self.see_off, exitpriority=0)

    def run_round(self) -> None:
        with self._round:
            self._report_all()

    def see_off(self) -> None:
        """Make the last reports of a process that is ending."""
        if self._round.acquire(timeout=_FAREWELL_S):
            try:
                while self._sources:
                    source = self._sources.pop()
                    source.finish()
                    self._sources.discard(source)
            finally:
                self._round.release()

    def _start_afresh(self) -> None:
        self._sources: set[Source] = set()
        self._round = threading.Lock()
        self._has_complained = False
        self._unstarted = [threading.Thread(target=self._run, name="paceline-report", daemon=True)]

    def _run(self) -> None:
        while True:
            time.sleep(EVERY_S)
            self.run_round()

    def _report_all(self) -> None:
        for source in self._sources.copy():
            try:
                source.report()
            except Exception:  # The next round may do better, and alerts depend on it.
                if not self._has_complained:
                    log.exception("paceline failed to report usage. Requests are not affected.")
                self._has_complained = True
            # In this order, so that work which arrives in between is not dropped.
            self._sources.discard(source)
            if source.is_busy:
                self._sources.add(source)


REPORTER: Final = Reporter()
