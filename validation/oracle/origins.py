"""Says where in the model an operator runs, for the details of a case."""

import bisect
import re
import sys
from types import FrameType

import torch


class Origins:
    def __init__(self) -> None:
        self._paths: dict[int, str] = {}
        # Autograd numbers its nodes in order, which ties a backward node to the module that made it.
        self._node_numbers: list[int] = []
        self._node_paths: list[str] = []

    def name_modules(self, model: torch.nn.Module) -> None:
        for path, module in model.named_modules():
            self._paths[id(module)] = re.sub(r"\._checkpoint_wrapped_module|_orig_mod\.?", "", path) or "root"

    def current(self) -> str:
        """The module's path, the autograd node if one is running, and the function that called the operator."""
        path, function = self._read_stack()
        node = torch._C._current_autograd_node()
        if node is None:
            self._node_numbers.append(torch._C._autograd._get_sequence_nr())
            self._node_paths.append(path)
            return f"{path} {function}".strip()
        if path:
            return f"{path} recomputed {function}".strip()
        maker = bisect.bisect_right(self._node_numbers, node._sequence_nr())
        path = self._node_paths[maker] if maker < len(self._node_paths) else ""
        return f"{path} {node.name()} {function}".strip()

    def _read_stack(self) -> tuple[str, str]:
        function = ""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "_engine_run_backward":
            file, name = frame.f_code.co_filename, frame.f_code.co_name
            # Reading a frame's locals keeps them alive. This frame holds its own until it returns in any case.
            if name == "_wrapped_call_impl" and (path := self._paths.get(id(frame.f_locals["self"]))):
                return path, function
            if not function and is_informative(file):
                function = f"fsdp:{name}" if "/_fully_shard/" in file else name
            frame = frame.f_back
        return "", function


def is_informative(file: str) -> bool:
    if "/torch/" in file:
        return any(part in file for part in ("/_fully_shard/", "/_context_parallel/", "/pipelining/"))
    return not file.endswith(("/origins.py", "/tracker.py", "/contextlib.py"))
