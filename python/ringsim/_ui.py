"""The interactive page. It has a process of its own, so that this one stays free to fork, and to be interrupted."""

import atexit
import json
import os

from ._errors import InputError, InternalError

BAD_INPUT = 2
# Ends the server at a line of input, or at the end of input, which comes even if Python is killed.
KEEPER = '"$@" & exec >&- 2>&-; read -r line; kill $!; wait $!'


class PageServer:
    """A running `ringsim ui`, at `url`. It serves until `close()`, the end of a `with` block, or Python's exit."""

    def __init__(self, options: list[str]) -> None:
        import subprocess  # it is slow to import

        program = os.path.join(os.path.dirname(__file__), "bin", "ringsim")
        # In a session of its own, the Ctrl-C that ends a notebook's cell does not reach it.
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", KEEPER, "sh", program, "ui", "--json", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._parent = os.getpid()
        atexit.register(self.close)
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            message = self._process.communicate("\n")[1].strip().removeprefix("error: ")
            raise InputError(message) if self._process.returncode == BAD_INPUT else InternalError(message)
        self.url: str = json.loads(line)["url"]

    def wait(self) -> None:
        """Serves until Ctrl-C, as the command does."""
        with self:
            self._process.wait()

    def close(self) -> None:
        if os.getpid() == self._parent and self._process.returncode is None:
            self._process.communicate("\n")

    def __enter__(self) -> "PageServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ringsim ui at {self.url}>"

    def _repr_html_(self) -> str:
        return f"<a href='{self.url}' target='_blank'>{self.url}</a>"


def ui(*, port: int | None = None) -> PageServer:
    """Serves the interactive page in the background, and returns at once.

        >>> with ui(port=0) as page:
        ...     page.url.startswith("http://127.0.0.1:")
        True

    Args:
        port: On 127.0.0.1. The default is 7464, and 0 takes any that is free.
    """
    return PageServer([] if port is None else [f"--port={port}"])
