"""Compares ringsim's counts of random configs with those of the models that Transformers builds from them."""

import argparse
import copy
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import transformers

from .built import counts_of
from .draw import Draw, Keys
from .families import FAMILIES
from .multimodal import WRAPPERS

DRAWERS = FAMILIES | WRAPPERS


def ask_ringsim(program: Path, config: str) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(config)
        return subprocess.run([program, "model", folder, "--json"], capture_output=True, text=True, check=False)


def differences(answer: subprocess.CompletedProcess[str], expected: dict[str, int]) -> list[str]:
    if answer.returncode != 0:
        return [answer.stderr.strip()]
    found = json.loads(answer.stdout)
    found["vision_parameters"] = found["model"].get("vision", {}).get("parameters")
    return [
        f"{key} is {found.get(key)}, but Transformers has {value}"
        for key, value in expected.items()
        if found.get(key) != value
    ]


def check_draw(program: Path, model_type: str, seed: int) -> list[str]:
    """The keys as they were drawn, and as Transformers saves them."""
    keys: Keys = {"model_type": model_type} | DRAWERS[model_type](Draw(f"{model_type} {seed}"))
    config = transformers.AutoConfig.for_model(**copy.deepcopy(keys))
    saved = json.dumps(json.loads(config.to_json_string()))
    expected = counts_of(config)
    for text in (json.dumps(keys), saved):
        if problems := differences(ask_ringsim(program, text), expected):
            return [f"{model_type}, seed {seed}: {'; '.join(problems)}\n  {text}"]
    return []


def check_default(program: Path, model_type: str) -> list[str]:
    """Any family's default config is refused, or its text model is counted right."""
    try:
        config = transformers.AutoConfig.for_model(model_type)
    except Exception:  # some need arguments, or another package
        return []
    answer = ask_ringsim(program, config.to_json_string())
    if answer.returncode == 2:
        return [f"{model_type}: {answer.stderr.strip()}"] if model_type in DRAWERS else []
    expected = counts_of(config if model_type in DRAWERS else config.get_text_config())
    return [f"{model_type}, by default: {problem}" for problem in differences(answer, expected)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.config_check", description=__doc__)
    parser.add_argument("types", nargs="*", metavar="model_type", help="default: all that ringsim reads")
    parser.add_argument("--seeds", type=int, default=1, help="configs of each type (default: 1)")
    parser.add_argument("--defaults", action="store_true", help="also try the default config of every known type")
    parser.add_argument("--program", type=Path, default=Path("build/bin/ringsim"))
    options = parser.parse_args()
    if unknown := [name for name in options.types if name not in DRAWERS]:
        parser.error(f"no configs are drawn for {unknown[0]}; choose from {' '.join(DRAWERS)}")
    transformers.logging.set_verbosity_error()

    draws = [(name, seed) for name in options.types or DRAWERS for seed in range(options.seeds)]
    problems = [problem for name, seed in draws for problem in check_draw(options.program, name, seed)]
    if options.defaults:
        names = transformers.CONFIG_MAPPING.keys()
        problems += [problem for name in names for problem in check_default(options.program, name)]
    for problem in problems:
        print(problem, file=sys.stderr)
    print(f"{len(draws)} random configs against Transformers {transformers.__version__}: {len(problems)} differ")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
