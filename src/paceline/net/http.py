"""An HTTP client that sends exactly what it is given, once."""

import asyncio
import http.client
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import timedelta
from typing import Final, NamedTuple
from urllib.parse import urlsplit

from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import PyreqwestError
from pyreqwest.http import HeaderMap

from paceline.errors import PacelineError

#: pyreqwest would percent-encode these, which breaks a signature made over them.
_REENCODED: Final = re.compile(r"""["'<>]|^[^?]*[{}`^]""")


class Reply(NamedTuple):
    status: int
    #: Names are in lower case.
    headers: list[tuple[str, str]]
    body: bytes


class NoAnswer(PacelineError):
    """No whole reply came, so the request may or may not have arrived.

    Not even a connection error proves that it did not: pyreqwest reports one for a connection
    that closes after the request. The message is only the kind of failure, as URLs hold secrets.
    """


class HttpClient:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._client = (
            ClientBuilder()
            .follow_redirects(False)
            .no_proxy()
            .timeout(timedelta(seconds=timeout_s))
            .build()
        )

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """The reply, whatever its status, with its body decompressed."""
        task = asyncio.current_task()
        assert task
        cancels = task.cancelling()
        try:
            return await self._send(method, url, headers, body)
        finally:
            # pyreqwest swallows a cancellation that comes just as it has finished a step.
            if task.cancelling() > cancels:
                raise asyncio.CancelledError

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        try:
            if _REENCODED.search(url):
                return await asyncio.to_thread(self._send_verbatim, method, url, headers, body)
            request = self._client.request(method, url).headers(headers)
            if body:
                request = request.body_bytes(body)
            elif method in ("POST", "PUT", "PATCH"):
                request = request.header("content-length", "0")  # Or some gateways answer 411.
            response = await request.build().send()
            content = await response.bytes()
            return Reply(response.status, _readable(response.headers), content.to_bytes())
        except (PyreqwestError, http.client.HTTPException, OSError, ValueError) as error:
            raise NoAnswer(type(error).__name__) from None

    def _send_verbatim(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Reply:
        scheme, address, path, query, _ = urlsplit(url)
        kind = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
        with closing(kind(address, timeout=self._timeout_s)) as connection:
            connection.request(method, f"{path}?{query}" if query else path, body or None, headers)
            response = connection.getresponse()
            found = [(name.lower(), value) for name, value in response.getheaders()]
            return Reply(response.status, found, response.read())


def _readable(headers: HeaderMap) -> list[tuple[str, str]]:
    """pyreqwest cannot read a value that is not ASCII, and no reply should be lost over one."""
    with suppress(ValueError):
        return list(headers.items())
    found = []
    for name in dict.fromkeys(headers):
        with suppress(ValueError):
            found += [(name, value) for value in headers.getall(name)]
    return found
