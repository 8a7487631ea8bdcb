"""A real redis-server on a free loopback port, for tests and benchmarks."""

import atexit
import contextlib
import functools
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    """Starts at once. It saves nothing unless told to, so `kill` and `start` bring it back empty.

    *options* are further arguments of redis-server. *host* is the address that it listens on.
    """

    def __init__(self, *options, host="127.0.0.1", password=None):
        self.host = host
        self._options = (*options, *(("--requirepass", password) if password else ()))
        self._password = password
        self._folder = Path(tempfile.mkdtemp(prefix="paceline-redis-"))
        for attempts_left in (2, 1, 0):  # Another program may take the port first.
            self.port = free_port()
            try:
                self.start()
                break
            except RuntimeError:
                if not attempts_left:
                    raise
        self.url = f"redis://{f':{password}@' if password else ''}{host}:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        program = shutil.which("redis-server")
        assert program, "redis-server is not installed. `make redis` installs it."
        log = self._folder / "log"
        log.write_text("")
        command = [program, "--bind", self.host, "--port", str(self.port), "--save", ""]
        command += ["--dir", self._folder, "--logfile", log, *self._options]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        # Its own log, not a PING, so that nothing is sent to a stranger on that port.
        while "ready to accept connections" not in log.read_text().lower():
            if self._process.poll() is not None:
                raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
            time.sleep(0.002)
        self.client = redis.Redis(
            self.host, self.port, password=self._password, retry=Retry(NoBackoff(), 0)
        )

    def kill(self):
        self._process.kill()
        self._process.wait()
        self.client.close()

    def restart(self):
        self.kill()
        self.start()

    @contextlib.contextmanager
    def frozen(self):
        """It accepts connections and bytes, and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def close(self):
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


@functools.cache
def shared_server():
    """One for all of this process's tests that neither stop it nor leave a thread talking to it."""
    server = RedisServer()
    atexit.register(server.close)
    return server
