"""Cuts blocks of attention into pieces whose masks a library has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """Ranges of queries and keys. Query i's diagonal key is d = i + kv_len - q_len. A causal mask hides the keys after
    d, and a window those before d - window + 1. Every query sees a key."""

    q_begin: int
    q_len: int
    kv_begin: int
    kv_len: int
    causal: bool
    window: int


class Treatment(NamedTuple):
    """Pieces that are treated alike share no query, and may share a launch."""

    merged: bool = False  # another piece has written these queries' rows already
    causal: bool = False
    window: int = 0
    mirrored: bool = False  # queries and keys in reverse, which turns a window's edge into a causal mask


class Piece(NamedTuple):
    queries: range
    keys: range
    key_gradients: range  # rows of dk and dv


# A treatment, and queries and keys that count from the start of a block.
Cut = tuple[Treatment, range, range]


def cut_without_window(queries: range, keys: range, causal: bool) -> Iterator[Cut]:
    if causal and len(queries) > 1:
        yield Treatment(causal=True), queries, keys[-len(queries) :]
        yield Treatment(merged=True), queries, keys[: -len(queries)]
    else:
        yield Treatment(), queries, keys


def cut_into_squares(block: Block) -> Iterator[Cut]:
    """Unmasked rectangles and causal squares."""
    offset = block.kv_len - block.q_len
    # The window hides nothing from the first queries.
    free = min(max(block.window - offset, 0), block.q_len) if block.window else block.q_len
    yield from cut_without_window(range(free), range(free + offset if block.causal else block.kv_len), block.causal)
    step = block.window if block.causal and block.window else block.q_len
    for first in range(free, block.q_len, step):
        queries = range(first, min(first + step, block.q_len))
        diagonal = first + offset
        keys = range(diagonal - block.window + 1, diagonal if block.causal else block.kv_len)
        if block.causal:
            yield Treatment(causal=True), queries, range(diagonal, diagonal + len(queries))
        yield Treatment(merged=block.causal, causal=True, mirrored=True), queries[: len(keys)], keys[: len(queries)]
        yield Treatment(merged=True), queries, keys[len(queries) :]


def cut_tall_window(block: Block) -> Iterator[Cut]:
    """FlashAttention reads an open right side as kv_len keys, which is too few for queries above the square."""
    above = max(block.q_len - block.kv_len, 0) if block.window else 0
    yield Treatment(), range(above), range(block.kv_len)
    yield Treatment(causal=block.causal, window=block.window), range(above, block.q_len), range(block.kv_len)


def shifted(rows: range, by: int) -> range:
    return range(rows.start + by, rows.stop + by)


def pieces_of(blocks: Sequence[Block], has_all_masks: bool) -> dict[Treatment, list[Piece]]:
    """Pieces that hold each unmasked pair once. Those that are not merged come first, and hold each query once."""
    pieces: dict[Treatment, list[Piece]] = {}
    first_gradient = 0
    for block in blocks:
        if block.window >= block.kv_len:
            block = block._replace(window=0)
        for treatment, queries, keys in (cut_tall_window if has_all_masks else cut_into_squares)(block):
            if queries and keys:
                rows = shifted(queries, block.q_begin), shifted(keys, block.kv_begin), shifted(keys, first_gradient)
                pieces.setdefault(treatment, []).append(Piece(*rows))
        first_gradient += block.kv_len
    return dict(sorted(pieces.items()))


def hold_each_key_once(pieces: Sequence[Piece], keys: int) -> bool:
    """Whether the rows of dk and dv can be written rather than summed."""
    rows = sorted((piece.key_gradients for piece in pieces), key=lambda rows: rows.start)
    return [0, *(each.stop for each in rows)] == [*(each.start for each in rows), keys]
