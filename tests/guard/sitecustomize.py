"""Keeps tests and benchmarks on loopback.

With this folder on PYTHONPATH, Python loads the guard in every child process as well.
"""

import ipaddress
import os
import sys

LOG = "PACELINE_GUARD_LOG"


class LeftLoopback(BaseException):
    """Not an Exception, so that no client's error handling can swallow it."""


def check(host):
    if isinstance(host, bytes):
        host = host.decode()
    if host in (None, "", "localhost"):
        return
    try:
        if ipaddress.ip_address(host).is_loopback:
            return
    except ValueError:
        pass
    if log := os.environ.get(LOG):
        with open(log, "a") as file:
            print(host, file=file)
    raise LeftLoopback(f"{host} is not loopback")


def audit(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        check(args[0])
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        check(args[1][0])


sys.addaudithook(audit)
