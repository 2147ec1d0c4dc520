"""Models that the core cannot read by itself: hub ids, and the config objects of Transformers."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ._call import call
from ._errors import InputError
from ._spelling import TransformersConfig, bytes_of, text_of

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.json)(?<!\.yaml)(?<!\.yml)", re.ASCII)
QUANTIZED_NAME = re.compile(r"[-_.]((nv|mx)?fp[48]|int[48]|w[48]a\d+|awq|gptq)($|[-_.])", re.IGNORECASE)


def is_hub_id(name: object) -> bool:
    """A file comes first, and so does a preset that answers to the id."""
    if not isinstance(name, str) or not HUB_ID.fullmatch(name) or os.path.exists(name):
        return False
    try:
        call("model", [("NAME_OR_FILE", name.encode())], {}, progress=False)
    except InputError:
        return True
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
        self.labels: dict[str, str] = {}  # by folder

    def readable(self, model: Any) -> Any:
        """The model, or a folder in its place."""
        if is_hub_id(model):
            return self.store(model, download_config(model))
        if isinstance(model, TransformersConfig):
            label = getattr(model, "name_or_path", "") or getattr(model, "model_type", "")
            return self.store(label, model.to_json_string().encode())
        if isinstance(model, Mapping) and "model_type" in model:
            return self.store(str(model["model_type"]), bytes_of(text_of(model, "model"), "model"))
        if isinstance(model, Mapping) and "base" in model and not isinstance(model["base"], Mapping):
            return {**model, "base": self.readable(model["base"])}
        return model

    def store(self, label: str, config: bytes) -> str:
        import tempfile  # it is slow to import

        # The core names a model after its folder.
        name = re.sub(r"[^\w.-]", "_", Path(label).name[:100], flags=re.ASCII).lstrip(".") or "model"
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ringsim-")), name)
        folder.mkdir()
        (folder / "config.json").write_bytes(config)
        shown = label if HUB_ID.fullmatch(label) else name
        repeats = sum(other.split(" ")[0] == shown for other in self.labels.values())
        self.labels[str(folder)] = f"{shown} ({repeats + 1})" if repeats else shown
        return str(folder)

    def relabel(self, text: str) -> str:
        """Puts what the user gave in the place of each folder, in text or in JSON."""
        for folder, label in self.labels.items():
            text = text.replace(folder, label)
        return text
