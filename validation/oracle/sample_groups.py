"""Prints how Megatron's hybrid context parallelism groups random documents, as tests/plan/sample_groups.jsonl has it.

python -m validation.oracle.sample_groups [CASES]
"""

import functools
import importlib.metadata
import itertools
import json
import random
import runpy
import sys
import types
from typing import Any
from unittest import mock

RANK_TOKENS = 100


@functools.cache
def scheduler_class() -> Any:
    """From its one file, since it uses none of what that imports."""
    source = "megatron/core/pipeline_parallel/hybrid_cp_schedule.py"
    path = importlib.metadata.distribution("megatron-core").locate_file(source)
    imported = ("torch", "megatron.core", "megatron.core.rerun_state_machine")
    with mock.patch.dict(sys.modules, dict.fromkeys(imported, mock.Mock())):
        return runpy.run_path(str(path))["BalancedCPScheduler"]


def groups_of(documents: list[int], ranks: int) -> list[list[Any]]:
    """Each group as its rings, and each ring as its size and its documents' lengths."""
    scheduler = scheduler_class()(RANK_TOKENS, types.SimpleNamespace(size=lambda: ranks))
    _, groups = scheduler.get_groups_and_subsamples(list(enumerate(documents)), None)
    return [
        [[len(list(members)), [documents[i] for i in ids]] for ids, members in itertools.groupby(group)]
        for group in groups
    ]


def random_case(seed: int) -> dict[str, Any]:
    draw = random.Random(seed)
    ranks = 2 ** draw.randint(1, 5)
    median, spread = draw.choice([30, 100, 200]), draw.choice([0.5, 1, 1.5])
    documents = [
        min(1 + int(median * draw.lognormvariate(0, spread)), ranks * RANK_TOKENS) for _ in range(draw.randint(1, 60))
    ]
    return {"ranks": ranks, "rank_tokens": RANK_TOKENS, "groups": groups_of(documents, ranks)}


if __name__ == "__main__":
    for case in range(int(sys.argv[1]) if len(sys.argv) > 1 else 40):
        print(json.dumps(random_case(case), separators=(",", ":")))
