"""What each rank has to say when a run fails, and which of it is the cause."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from .._errors import InputError
from .errors import CheckFailure, RunError, Status

MOST_LISTED = 8


class Kind(IntEnum):
    """The likeliest causes first. A rank that is gone comes after CAUSE, since it brings about all the others."""

    CAUSE = 0
    SIGNAL = 1
    SURPRISE = 2  # an error of PyTorch's or of a library's
    STALL = 3
    NONE = 4


class Trouble(NamedTuple):
    kind: Kind
    status: int
    text: str  # with STALL and NONE, what the rank was doing


def trouble_of(error: BaseException) -> Trouble:
    text = " ".join(str(error).split())
    for known, status in (
        (InputError, Status.BAD_INPUT),
        (CheckFailure, Status.CHECK_FAILED),
        (RunError, Status.FAULT),
    ):
        if isinstance(error, known):
            return Trouble(Kind.CAUSE, status, text)
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return Trouble(Kind.CAUSE, Status.FAULT, "too little memory on the host; use a shorter context")
    if "out of memory" in text:
        return Trouble(Kind.CAUSE, Status.FAULT, f"too little memory on the GPU; use a shorter context. {text:.200}")
    return Trouble(Kind.SURPRISE, Status.FAULT, f"{type(error).__name__}: {text:.600}")


def shortened(items: list[str]) -> str:
    rest = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return ", ".join(items[:MOST_LISTED]) + rest


def named(ranks: Iterable[int], hosts: dict[int, str]) -> str:
    """As "ranks 0-3, 8 on a, b"."""
    ranks = sorted(ranks)
    runs = [[rank for _, rank in run] for _, run in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])]
    numbers = shortened([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
    places = shortened(list(dict.fromkeys(hosts[rank] for rank in ranks if rank in hosts)))
    return f"rank{'s' if len(ranks) > 1 else ''} {numbers}{' on ' if places else ''}{places}"


def verdict(troubles: dict[int, Trouble], hosts: dict[int, str], size: int, timeout_s: float) -> tuple[int, str]:
    """The exit status and the message. `troubles` are of the ranks that answered, in the order in which they did, and
    `hosts` of those that ever started."""
    worst = min(troubles.values(), key=lambda trouble: trouble.kind)
    absent = [rank for rank in range(size) if rank not in troubles]
    if worst.kind != Kind.CAUSE and (gone := [rank for rank in absent if rank in hosts]):
        causes = "killed, perhaps for lack of host memory, crashed or frozen, or the host is down"
        return Status.FAULT, f"{named(gone, hosts)} stopped answering: {causes}"
    if worst.kind != Kind.CAUSE and absent:
        return Status.FAULT, f"{named(absent, hosts)} never started; see the launcher's output"
    if worst.kind < Kind.STALL:
        alike = [rank for rank, trouble in troubles.items() if trouble == worst]
        return worst.status, f"{named(alike, hosts)}: {worst.text}"
    by_activity = defaultdict(list)
    for rank, trouble in troubles.items():
        by_activity[trouble.text].append(rank)
    rarest_first = sorted(by_activity.items(), key=lambda item: (len(item[1]), min(item[1])))
    doing = "; ".join(f"{named(ranks, hosts)}: {activity}" for activity, ranks in rarest_first[:MOST_LISTED])
    return Status.FAULT, f"no progress for {timeout_s:g} s. {doing}. If the run is only slow, raise --timeout"
