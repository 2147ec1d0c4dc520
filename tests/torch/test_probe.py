"""ringsim.probe on gloo. No test holds its errors to a bound, since they depend on how busy the machine is."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ringsim

LONGEST_S = 240


def test_a_probe_is_killed_and_continued_on_hosts_that_share_no_folder(start_ranks, port, monkeypatch):
    def start(*words):
        ranks = []
        for rank in range(2):
            Path(f"host{rank}").mkdir(exist_ok=True)
            variables = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1"}
            with monkeypatch.context() as patch:
                patch.chdir(f"host{rank}")
                ranks += start_ranks((variables | {"MASTER_PORT": port}, ["-m", "ringsim.probe", "-o", "out", *words]))
        return ranks

    ranks, deadline = start(), time.monotonic() + LONGEST_S
    while not Path("host0/out/links.csv").exists():
        assert ranks[0].poll() is None, ranks[0].stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    for rank in ranks:
        rank.kill()
        rank.wait()
    assert "has not finished" in Path("host0/out/report.html").read_text()
    assert ringsim.run(model="gpt2", cluster="host0/out/cluster.yaml", gpus=2, context=128).fits
    kept = {name: Path("host0/out", name).read_text() for name in ("kernels.csv", "links.csv")}

    # A busy machine gets less done within the limit, and so needs more runs.
    for limit_s in (20, 40, 120):
        ranks = start("--time-limit", f"{limit_s}s")
        (out, err), _ = (rank.communicate(timeout=LONGEST_S) for rank in ranks)
        assert [rank.returncode for rank in ranks] == [0, 0], err
        assert "continuing to probe 2 x cpu" in err
        if "no verdict" not in out:
            break
    assert "held out" in out and "Next: ringsim plan" in out
    assert all(Path("host0/out", name).read_text().startswith(rows) for name, rows in kept.items())
    assert not list(Path("host1").iterdir())

    folder = Path(shutil.move("host0/out", "elsewhere"))
    assert json.loads((folder / "rungs/rung-1.json").read_text())["check_differences"]
    result = ringsim.ladder(folder / "ladder.json")
    assert result.verdict in out and result.verdict in (folder / "report.html").read_text()
    for rung in result.rungs:
        validation = ringsim.validate(folder / f"rungs/{rung.name}.yaml", folder / f"rungs/{rung.name}.json")
        assert validation.predicted_s == rung.predicted_s
        assert validation.sent.error == 0


@pytest.mark.parametrize("words", [["--time-limit", "5"], ["--tolerance=-5%"], ["--kernel", "fa9"]])
def test_a_bad_option_is_named(words):
    ended = subprocess.run([sys.executable, "-m", "ringsim.probe", "-o", "out", *words], capture_output=True, text=True)
    assert ended.returncode == 2
    assert f"argument {words[0].partition('=')[0]}" in ended.stderr
    assert not Path("out").exists()
