"""Optional dependencies, checked before a command imports them."""

from importlib.util import find_spec

from paceline.errors import MissingExtra

SIMULATOR = ("uvicorn", "httptools", "solders")
PROXY = ("uvicorn", "httptools", "websockets", "picows", "pyreqwest")


def require(command: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtra(
            f"`paceline {command}` needs {' and '.join(missing)}. "
            "In your clone of paceline, run: pip install '.[all]'"
        )
