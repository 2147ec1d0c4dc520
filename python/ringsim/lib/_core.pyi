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
