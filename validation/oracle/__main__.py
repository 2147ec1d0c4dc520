"""Measures cases, and records them or checks them against the record."""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path

from .measure import in_fork, load_driver, measure
from .records import Case, frameworks, read_cases, read_record, write_record

GIB = 2**30


def summary(case: Case) -> str:
    sizes = (f"{case[f'{kind}_bytes'] / GIB:7.2f} {kind}" for kind in ("allocated", "least", "reserved"))
    return f"{case['id']:44} GiB: {' '.join(sizes)}"


def record(framework: str, measured: Case) -> None:
    versions = {package: version(package) for package in load_driver(framework).PACKAGES}
    recorded_versions, recorded = read_record(framework)
    # A record describes one release, so another release starts it afresh.
    kept = (recorded if versions == recorded_versions else {}) | {measured["id"]: measured}
    write_record(framework, versions, [kept[name] for name in read_cases(framework) if name in kept])


def matches_record(framework: str, measured: Case) -> bool:
    recorded = read_record(framework)[1].get(measured["id"], {})
    for key, value in measured.items():
        if recorded.get(key) != value:
            print(f"  {key} is {value}, but the record has {recorded.get(key)}", flush=True)
    return recorded == measured


def run_cases(framework: str, options: argparse.Namespace) -> list[str]:
    """Returns the ids of those that failed."""
    cases = read_cases(framework)
    failed = []
    for name in options.ids or cases:
        try:
            measured = measure(framework, cases[name], options.details)
        except RuntimeError as error:  # the other cases are still worth running
            print(f"{name}: {error}", file=sys.stderr, flush=True)
            failed.append(name)
            continue
        print(summary(measured), flush=True)
        if options.action == "record":
            record(framework, measured)
        elif not matches_record(framework, measured):
            failed.append(name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.oracle", description=__doc__)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("framework", nargs="?", choices=frameworks(), help="default: all")
    parser.add_argument("ids", nargs="*", metavar="id", help="default: all of the framework's cases")
    parser.add_argument("--details", type=Path, metavar="FOLDER", help="list each case's tensors in FOLDER/ID.txt")
    options = parser.parse_intermixed_args()
    if options.details:
        options.details.mkdir(parents=True, exist_ok=True)

    failed = []
    for framework in [options.framework] if options.framework else frameworks():
        if unknown := [name for name in options.ids if name not in read_cases(framework)]:
            parser.error(f"cases/{framework}.yaml has no {', '.join(unknown)}")
        failed += in_fork(run_cases, framework, options)  # no framework sees what another has imported
    if failed:
        print(f"failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
