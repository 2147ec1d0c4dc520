"""Tries the ringsim that pip installed for this Python, on Linux. scripts/check-wheel.sh runs it."""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import ringsim

PACKAGE = Path(ringsim.__file__).resolve().parent
COMMAND = Path(sys.executable).parent / "ringsim"


def check_libraries(loaded):
    """SimGrid is among these files, and none of ringsim's libraries is the system's."""
    assert any(Path(file).name.startswith("libsimgrid") for file in loaded), "SimGrid was not loaded"
    for file in loaded:
        if re.search("simgrid|yaml-cpp|libfmt|pugixml", Path(file).name):
            assert Path(file).resolve().is_relative_to(PACKAGE), f"{file} is not the package's own"


def ask_command(line):
    """The command's answer, and the libraries that the loader started for it."""
    words = [COMMAND, *line.split(), "--json"]
    done = subprocess.run(words, env=os.environ | {"LD_DEBUG": "files"}, capture_output=True, text=True, check=True)
    return json.loads(done.stdout), re.findall(r"calling init: (.+)", done.stderr)


assert PACKAGE.is_relative_to(Path(sys.prefix).resolve()), f"{PACKAGE} is not in this environment"
assert ringsim.__version__ == importlib.metadata.version("ringsim")
for name in ("py.typed", "lib/_core.pyi", "share/doc/ringsim/licenses/fmt.txt", "share/doc/ringsim/simgrid/COPYING"):
    assert (PACKAGE / name).is_file(), f"the package lacks {name}"

for program in ("ring", "bench", "probe"):  # this environment has no PyTorch
    words = [sys.executable, "-m", f"ringsim.{program}", *(["job.json"] if program == "ring" else []), "-o", "out"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, "ringsim[torch]" in done.stderr) == (2, True), done.stderr

plan, _ = ask_command("plan --model llama-3.1-70b --cluster dgx-h100 --gpus 32,64,128,256,512,1024")
assert plan == ringsim.plan(model="llama-3.1-70b", cluster="dgx-h100", gpus=[32, 64, 128, 256, 512, 1024]).to_dict()

step, loaded_by_command = ask_command("run --model llama-3.1-8b --gpus 16 --context 128K --exact")
assert step["method"] == "exact"
assert step == ringsim.run(model="llama-3.1-8b", gpus=16, context="128K", exact=True).to_dict()

check_libraries(loaded_by_command)
check_libraries(re.findall(r"/.*", Path("/proc/self/maps").read_text()))
print(f"{PACKAGE}: the command and Python {sys.version.split()[0]} agree, and load only their own libraries")
