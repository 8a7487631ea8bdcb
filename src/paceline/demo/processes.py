"""Child processes that cannot outlive their parent, and the simulator as one of them."""

import json
import os
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

from paceline.errors import PacelineError

_START_TIMEOUT_S = 120
_CONTROL_TIMEOUT_S = 30


class ChildFailed(PacelineError):
    """A bot or a simulator stopped, or did not answer."""


class Child:
    """A Python module run as a process. It must exit when its standard input closes."""

    def __init__(self, name: str, *module_and_args: str, env: Mapping[str, str] = {}) -> None:
        self.name = name
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", *module_and_args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
            env={**os.environ, **env},
            start_new_session=True,  # Ctrl-C reaches the parent alone, which then tidies up
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._input, self._output = self._process.stdin, self._process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        for file in (self._input, self._output, self._errors):
            file.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def check(self) -> None:
        """Raise if the process has stopped."""
        if (status := self._process.poll()) is not None:
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            last_words = self.errors().strip().rpartition("\n")[2]
            raise ChildFailed(f"{self.name} {how}. {last_words}".strip())

    def errors(self) -> str:
        """What the process has written to standard error."""
        descriptor = self._errors.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def write_line(self, line: bytes) -> None:
        try:
            self._input.write(line + b"\n")
        except BrokenPipeError:
            raise self._failure("stopped listening") from None

    def read_line(self) -> str:
        if self._has_output(_START_TIMEOUT_S) and (line := self._output.readline()):
            return line.decode().strip()
        raise self._failure("did not start")

    def read_waiting(self) -> bytes:
        """The output that is ready now."""
        return self._output.read(65_536) if self._has_output(0) else b""

    def _has_output(self, timeout_s: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            return bool(selector.select(timeout_s))

    def _failure(self, symptom: str) -> ChildFailed:
        """The error for *symptom*, unless the process turns out to have died, which says more."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.check()
        return ChildFailed(f"{self.name} {symptom}.")


class SimulatorProcess(Child):
    """`paceline sim` on a free port, with its control calls."""

    def __init__(self, *flags: str, name: str = "the simulator") -> None:
        super().__init__(name, "paceline", "sim", "--port=0", "--until-stdin-closes", *flags)
        self._url: str | None = None

    @property
    def url(self) -> str:
        """The root URL. The first use waits until the simulator listens."""
        self._url = self._url or self.read_line()
        return self._url

    def report(self) -> dict[str, Any]:
        return dict(self._control("GET", "report"))

    def arrivals(self, after: int = 0) -> list[dict[str, Any]]:
        return list(self._control("GET", f"arrivals?after={after}"))

    def script(self, **script: object) -> None:
        self._control("POST", "script", script)

    def disturb(self, kind: str, **details: object) -> None:
        self._control("POST", "disturb", {"kind": kind, **details})

    def calm(self) -> None:
        self._control("POST", "calm")

    def set_chaos(self, **shares: float) -> None:
        self._control("POST", "chaos", shares)

    def add_key(self, api_key: str, public_key_pem: str) -> None:
        self._control("POST", "key", {"api_key": api_key, "public_key": public_key_pem})

    def orders(self, venue: str, account: str = "main") -> list[dict[str, Any]]:
        query = urlencode({"venue": venue, "account": account})
        return list(self._control("GET", f"orders?{query}"))

    def book(self, symbol: str, **details: int) -> dict[str, Any]:
        return dict(self._control("GET", f"book?{urlencode({'symbol': symbol, **details})}"))

    def spend(self, weight: int, venue: str = "binance") -> None:
        self._control("POST", "spend", {"weight": weight, "venue": venue})

    def _control(self, method: str, name: str, document: object = None) -> Any:
        body = None if document is None else json.dumps(document)
        address = urlsplit(self.url).netloc
        try:
            with closing(HTTPConnection(address, timeout=_CONTROL_TIMEOUT_S)) as connection:
                connection.request(method, f"/_sim/{name}", body)
                reply = connection.getresponse()
                answer = json.load(reply)
        except (OSError, HTTPException):
            raise self._failure("did not answer") from None
        if reply.status != 200:
            raise ValueError(answer["error"])
        return answer
