"""Keeps tests and benchmarks on loopback.

With this folder on PYTHONPATH, Python loads the guard in every child process as well. Python's
own sockets raise audit events. Native code raises none, so its entry points are wrapped as their
modules are imported. picows dials through the event loop, and is stopped there.
"""

import functools
import importlib.machinery
import ipaddress
import os
import sys
from urllib.parse import urlsplit

LOG = "PACELINE_GUARD_LOG"


class LeftLoopback(BaseException):
    """Not an Exception, so that no client's error handling can swallow it."""


@functools.lru_cache(maxsize=64)
def is_allowed(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost")


def check(host):
    if isinstance(host, bytes):
        host = host.decode()
    if is_allowed(host):
        return
    if log := os.environ.get(LOG):
        with open(log, "a") as file:
            print(host, file=file)
    raise LeftLoopback(f"{host} is not loopback")


def audit(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        check(args[0])
    elif event in ("socket.connect", "socket.sendto"):
        check(_host_of_address(args[1]))


def _host_of_address(address):
    return address[0] if isinstance(address, tuple) else None


def _host_of_url(url):
    return urlsplit(str(url).partition("?")[0]).hostname


def _check_argument(owner, function, position, keyword, host_of=lambda host: host):
    original = getattr(owner, function)

    @functools.wraps(original)
    def checked(*args, **kwargs):
        check(host_of(args[position] if len(args) > position else kwargs.get(keyword)))
        return original(*args, **kwargs)

    setattr(owner, function, checked)


def _guard_uvloop(module):
    _check_argument(module.Loop, "getaddrinfo", 1, "host")
    _check_argument(module.Loop, "create_connection", 2, "host")
    _check_argument(module.Loop, "sock_connect", 2, "address", _host_of_address)
    _check_argument(module.Loop, "create_datagram_endpoint", 3, "remote_addr", _host_of_address)


_METHODS = ("get", "post", "put", "patch", "delete", "head")


def _guard_pyreqwest_clients(module):
    _check_argument(module.BaseClientBuilder, "base_url", 1, "url", _host_of_url)
    for client in (module.Client, module.SyncClient):
        _check_argument(client, "request", 2, "url", _host_of_url)
        for method in _METHODS:
            _check_argument(client, method, 1, "url", _host_of_url)


def _guard_pyreqwest_functions(module):
    _check_argument(module, "pyreqwest_request", 1, "url", _host_of_url)
    for method in _METHODS:
        _check_argument(module, f"pyreqwest_{method}", 0, "url", _host_of_url)


_NATIVE = {
    "uvloop": _guard_uvloop,
    "pyreqwest.client": _guard_pyreqwest_clients,
    "pyreqwest.simple.request": _guard_pyreqwest_functions,
    "pyreqwest.simple.sync_request": _guard_pyreqwest_functions,
}


class _GuardOnImport:
    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _NATIVE else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_guard(module):
                execute(module)
                _NATIVE[name](module)

            spec.loader.exec_module = execute_and_guard
        return spec


sys.addaudithook(audit)
sys.meta_path.insert(0, _GuardOnImport)
for _name in _NATIVE.keys() & sys.modules.keys():
    _NATIVE[_name](sys.modules[_name])
