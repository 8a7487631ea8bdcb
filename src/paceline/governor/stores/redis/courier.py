"""The thread behind a session. It delivers what no call carried, beats, and reconnects."""

import atexit
import contextlib
import logging
import sys
import threading
import time
from typing import Final

from paceline.clock import SECOND
from paceline.governor.stores.base import Unreachable
from paceline.governor.stores.redis.session import LINGER, RETRY_EVERY, Session
from paceline.governor.stores.redis.witness import Witness

log = logging.getLogger("paceline")

#: How long a store that is ending waits for Redis to take its last charges.
_FAREWELL: Final = SECOND // 2


class Courier:
    def __init__(self, session: Session, witness: Witness) -> None:
        #: It is not coming soon, so a new errand must `wake` it.
        self.is_dozing = True
        #: Set once the first attempt to join has ended, either way.
        self.has_tried = threading.Event()
        self._session = session
        self._witness = witness
        self._thread = threading.Thread(target=self._run, name="paceline-redis", daemon=True)
        self._unstarted = [self._thread]
        self._is_dismissed = False
        # The process is ending, so errands cannot wait for a thread.
        self._is_too_late = False

    def start(self) -> None:
        # A process that is shutting down can start no thread.
        with contextlib.suppress(IndexError, RuntimeError):
            self._unstarted.pop().start()
            atexit.register(self._see_off)
            # A forked child of multiprocessing runs these, and not `atexit`.
            if (workers := sys.modules.get("multiprocessing")) and workers.parent_process():
                workers.util.Finalize(None, self._see_off, exitpriority=-1)

    def wake(self) -> None:
        if self._is_too_late:
            self._leave()
        else:
            self.is_dozing = False
            self.start()
            self._session.alarm.ring()

    def dismiss(self) -> None:
        """Deliver what is left, and end. The garbage collector calls this, from anywhere."""
        self._is_dismissed = True
        self._session.alarm.ring()

    def wait_for_end(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def forked(self) -> None:
        atexit.unregister(self._see_off)

    def _run(self) -> None:
        session, give_up = self._session, _FAREWELL // RETRY_EVERY
        while not self._is_dismissed or (session.is_pending and give_up):
            delay_ns = self._tend()
            self._rest(min(delay_ns, RETRY_EVERY) if self._is_dismissed else delay_ns)
            give_up -= self._is_dismissed and not session.is_up
        atexit.unregister(self._see_off)
        self._leave()
        session.close()
        self._witness.update(session.memory)

    def _tend(self) -> int:
        try:
            return self._session.tend()
        except Exception:  # Without this thread, the session would stay down for good.
            log.exception("The Redis store failed, and will connect again.")
            self._session.channel.close()
            return SECOND
        finally:
            self._witness.update(self._session.memory)
            self.has_tried.set()

    def _rest(self, delay_ns: int) -> None:
        session = self._session
        if not session.is_up or delay_ns <= LINGER:
            return session.alarm.sleep(delay_ns)
        self.is_dozing = True
        if not session.channel.backlog:
            session.alarm.sleep(delay_ns)
        self.is_dozing = self._is_too_late
        # Whatever woke us will most likely ride on the next call.
        return session.alarm.sleep(LINGER) if session.is_up else None

    def _leave(self) -> bool:
        with contextlib.suppress(Unreachable):
            self._session.run(self._session.leave)
        return not self._session.is_pending

    def _see_off(self) -> None:
        # Exit handlers that run after this one may still cancel orders.
        self._is_too_late = self.is_dozing = True
        for _ in range(_FAREWELL // LINGER):
            if self._leave():
                break
            time.sleep(LINGER / SECOND)
        self._witness.update(self._session.memory)
