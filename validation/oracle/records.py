"""The cases, and the record of what was measured for them."""

import json
from pathlib import Path
from typing import Any

import yaml

CASES = Path(__file__).parent / "cases"
RECORD = Path(__file__).parent / "record"

Case = dict[str, Any]


def frameworks() -> list[str]:
    return sorted(path.stem for path in CASES.glob("*.yaml"))


def read_cases(framework: str) -> dict[str, Case]:
    return {case["id"]: case for case in yaml.safe_load((CASES / f"{framework}.yaml").read_text())}


def read_record(framework: str) -> tuple[dict[str, str], dict[str, Case]]:
    """The packages' versions and the measured cases. Both are empty before the first case is recorded."""
    path = RECORD / f"{framework}.json"
    if not path.exists():
        return {}, {}
    record = json.loads(path.read_text())
    return record["versions"], {case["id"]: case for case in record["cases"]}


def write_record(framework: str, versions: dict[str, str], cases: list[Case]) -> None:
    """One case to a line, so that a diff shows which ones moved."""
    lines = ",\n".join(json.dumps(case) for case in cases)
    draft = RECORD / f"{framework}.json.part"
    draft.write_text(f'{{"versions": {json.dumps(versions)}, "cases": [\n{lines}\n]}}\n')
    draft.replace(draft.with_suffix(""))
