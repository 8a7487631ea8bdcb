"""`--until-stdin-closes`: a server that cannot outlive the program that started it."""

import os
import signal
import sys
import threading


def stop_when_stdin_closes() -> None:
    threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    while os.read(sys.stdin.fileno(), 4096):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
