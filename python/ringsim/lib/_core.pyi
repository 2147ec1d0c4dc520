from pathlib import Path

version: str

class Workspace:
    """The installed presets, and further models by name. Any number of threads may use one."""

    def __init__(self, model_configs: dict[str, bytes], /) -> None: ...

class Call:
    """One run of a command, which other threads may follow and stop."""

    def __init__(self) -> None: ...
    def run(
        self, workspace: Workspace, words: list[str], options: list[tuple[str, bytes]], scenarios: dict[str, str], /
    ) -> tuple[int, str, str, str]:
        """The exit status, the text, the JSON, and the message of an error. It releases the GIL."""

    def stop(self) -> None: ...
    def progress(self) -> tuple[int, int]:
        """How much is done, and of what total."""

    def take_notes(self) -> list[str]: ...

class Watchdog:
    """Ends the process with a message if one activity takes `timeout_s`."""

    def __init__(self, timeout_s: float, rank: int, /) -> None: ...
    def expect(self, activity: str, /) -> None: ...
    def activity(self) -> tuple[str, float]:
        """The latest, and its seconds so far."""

class Layer:
    """One layer of a job file."""

    @property
    def ranks(self) -> int: ...
    kernel: str | None  # of attention

def read_launch() -> tuple[int, int, int]:
    """The rank, the number of ranks and the local rank, from the launcher's variables."""

def set_launch_order_defaults() -> None: ...
def read_layer(job: Path, layer: str, on_gpus: bool, /) -> Layer: ...
def measure(
    executor: object, watchdog: Watchdog, layer: Layer, check: bool, warm_up_s: float, iterations: int, /
) -> tuple[str, str]:
    """The measurement file's text, and lines for the terminal. Every rank calls it."""

def require_writable(output: Path, job: Path, /) -> None: ...
def write_file(path: Path, text: str, /) -> None:
    """Whole or not at all."""

def parse_seconds(text: str, /) -> float: ...
def read_kernels(job: Path, /) -> str:
    """A job that holds only the kernels of this job file."""

def gpu_grid() -> str:
    """A job that holds the shapes which ringsim-bench times by default."""
