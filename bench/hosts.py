"""A network namespace that stands for another host. It needs root, Linux and `ip`.

Its only way out is this relay, which leads some of its loopback ports to the same ports of the
real loopback. Run as a process with those ports as arguments.
"""

import asyncio
import contextlib
import ctypes
import os
import socket
import subprocess
import sys
import threading
from functools import partial

NETWORK = 0x40000000  # CLONE_NEWNET


def is_possible():
    return sys.platform == "linux" and os.geteuid() == 0


def enter(relay_pid):
    """Move the calling thread, and those that it starts, to a relay's host."""
    with open(f"/proc/{relay_pid}/task/{inside_thread(relay_pid)}/ns/net") as namespace:
        _succeed(ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), NETWORK))


def inside_thread(pid):
    def namespace(task):
        return os.readlink(f"/proc/{pid}/task/{task}/ns/net")

    return next(
        task for task in os.listdir(f"/proc/{pid}/task") if namespace(task) != namespace(pid)
    )


def _succeed(result):
    if result:
        raise OSError(ctypes.get_errno(), "cannot use a network namespace")


def _listen_inside(ports, listeners, ready):
    """A namespace belongs to a thread. Sockets made there stay there, whoever then uses them."""
    try:
        _succeed(ctypes.CDLL(None, use_errno=True).unshare(NETWORK))
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        listeners.extend(socket.create_server(("127.0.0.1", port), backlog=4096) for port in ports)
    finally:
        ready.set()
    threading.Event().wait()


async def _pipe(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()


async def _relay(port, inner_reader, inner_writer):
    with contextlib.closing(inner_writer), contextlib.suppress(OSError):
        outer_reader, outer_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_pipe(inner_reader, outer_writer), _pipe(outer_reader, inner_writer))


async def _serve(ports):
    listeners, ready = [], threading.Event()
    threading.Thread(target=_listen_inside, args=(ports, listeners, ready), daemon=True).start()
    ready.wait()
    for port, listener in zip(ports, listeners, strict=True):
        await asyncio.start_server(partial(_relay, port), sock=listener, backlog=4096)
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 0)
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve([int(port) for port in sys.argv[1:]]))
