"""Models that the core cannot read by itself: hub ids, and the config objects of Transformers."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ._call import call, plain_workspace
from ._errors import InputError
from ._spelling import bytes_of, is_config, text_of
from .lib import _core

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.json)(?<!\.yaml)(?<!\.yml)", re.ASCII)
QUANTIZED_NAME = re.compile(r"[-_.]((nv|mx)?fp[48]|int[48]|w[48]a\d+|awq|gptq)($|[-_.])", re.IGNORECASE)


def is_known(name: str) -> bool:
    """Whether it is a file, or a preset answers to it."""
    try:
        return os.path.exists(name) or bool(
            call(plain_workspace(), "model", [("NAME_OR_FILE", name.encode())], {}, False)
        )
    except InputError:
        return False


def download_config(hub_id: str) -> bytes:
    unknown = f"model: '{hub_id}' is not a preset or a file"
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError(f"{unknown}; to fetch its config.json from the hub, install huggingface_hub") from None
    try:
        config = Path(hf_hub_download(hub_id, "config.json")).read_bytes()
    except Exception as error:  # of the hub, of its HTTP library or of the disk
        raise InputError(f"{unknown}, and its config.json could not be fetched from the hub: {error}") from error
    if QUANTIZED_NAME.search(hub_id) and not re.search(rb'"(quantization|compression)(_config)?"', config):
        raise InputError(
            f"model: '{hub_id}' seems to be quantized, but its config.json does not say how. "
            f"Run `hf download {hub_id} --include '*.json' --local-dir FOLDER`, and give that folder"
        )
    return config


class ConfigFiles(ExitStack):
    """Holds a config.json for each such model while a command runs."""

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, Path] = {}  # by the name that the core gets

    def workspace(self) -> _core.Workspace:
        files = {name: os.fsencode(file) for name, file in self.files.items()}
        return _core.Workspace(files) if files else plain_workspace()

    def readable(self, model: Any) -> Any:
        """The model, or a name that the workspace knows it by."""
        if isinstance(model, str) and HUB_ID.fullmatch(model) and not is_known(model):
            return self.store(model, download_config(model))
        if is_config(model):
            source = getattr(model, "name_or_path", "") or getattr(model, "model_type", "")
            return self.store(source, model.to_json_string().encode())
        if isinstance(model, Mapping) and "model_type" in model:
            return self.store(str(model["model_type"]), bytes_of(text_of(model, "model"), "model"))
        if isinstance(model, Mapping) and "base" in model and not isinstance(model["base"], Mapping):
            return {**model, "base": self.readable(model["base"])}
        return model

    def store(self, source: str, config: bytes) -> str:
        import tempfile  # it is slow to import

        # Results name a model after its folder.
        short = re.sub(r"[^\w.-]", "_", Path(source).name[:100], flags=re.ASCII).lstrip(".") or "model"
        file = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ringsim-")), short, "config.json")
        file.parent.mkdir()
        file.write_bytes(config)
        first = source if HUB_ID.fullmatch(source) else short
        if is_known(first):  # it must not hide that model from the same call
            first += " config"
        name, number = first, 1
        while name in self.files:
            number += 1
            name = f"{first} ({number})"
        self.files[name] = file
        return name

    def relabel(self, message: str) -> str:
        for name, file in self.files.items():
            message = message.replace(str(file.parent), name)
        return message
