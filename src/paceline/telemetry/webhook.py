"""Posts to a Slack-compatible webhook. Its URL is a secret, so no message here may hold it."""

import hashlib
import html
import logging
import threading
import time
import urllib.request
from collections import deque
from http.client import HTTPException
from typing import Final
from urllib.error import HTTPError

import msgspec

log = logging.getLogger("paceline.alerts")

TIMEOUT_S: Final = 5
#: The pauses before each try. Slack takes one message a second.
PAUSES_S: Final = (0, 2, 10, 30)
#: How long a process that is ending waits for its last alerts to leave.
FAREWELL_S: Final = 2
MAX_UNSENT: Final = 20


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow with a GET, drop the alert, and report success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook:
    """Posts from a thread that lives while there is something to say, so that nobody waits."""

    def __init__(self, url: str) -> None:
        self._url = url
        #: Tells webhooks apart in the shared state.
        self.digest = hashlib.sha256(url.encode()).hexdigest()[:12]
        self.start_afresh()

    def start_afresh(self) -> None:
        self._unsent: deque[str] = deque(maxlen=MAX_UNSENT)
        self._posting = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return bool(self._unsent) or self._posting.locked()

    def add(self, text: str) -> None:
        self._unsent.append(text)

    def dispatch(self) -> None:
        """Start to post all that was added, as one message."""
        if self._unsent and self._posting.acquire(blocking=False):
            try:
                threading.Thread(target=self._run, name="paceline-webhook", daemon=True).start()
            except RuntimeError:  # A process that is shutting down can start no thread.
                self._run(PAUSES_S[:1], FAREWELL_S)

    def finish(self) -> None:
        for _ in range(2):  # The message under way, and then what came after it.
            self.dispatch()
            if not self._posting.acquire(timeout=FAREWELL_S):
                return
            self._posting.release()

    def _run(self, pauses_s: tuple[float, ...] | None = None, timeout_s: float = TIMEOUT_S) -> None:
        try:
            texts = [self._unsent.popleft() for _ in range(len(self._unsent))]
            for pause_s in pauses_s or PAUSES_S:
                time.sleep(pause_s)
                if not (failure := self._post("\n".join(texts), timeout_s)):
                    return
            log.error("The webhook did not take %d alerts: %s.", len(texts), failure)
        finally:
            self._posting.release()

    def _post(self, text: str, timeout_s: float) -> str | None:
        """Returns what went wrong."""
        # Slack reads <, > and & as links and mentions, even with its other markup off.
        message = {"text": html.escape(text, quote=False), "mrkdwn": False}
        headers = {"Content-Type": "application/json", "User-Agent": "paceline"}
        try:
            request = urllib.request.Request(self._url, msgspec.json.encode(message), headers)
            urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout_s).close()
        except HTTPError as error:
            error.close()
            return f"HTTP {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            return type(cause if isinstance(cause, Exception) else error).__name__
        return None
