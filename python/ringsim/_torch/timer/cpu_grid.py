"""The shapes that a CPU is timed on without a job. A GPU takes those of ringsim-bench."""

from itertools import product

from .trial import Shape

# Heads, KV heads and head size.
HEADS = [(4, 4, 32), (2, 1, 64), (2, 2, 128)]


def cpu_grid() -> dict[str, list[Shape]]:
    """In bf16, as a job is by default. Each takes milliseconds on one core."""
    bf16: Shape = {"type": "bf16"}
    heads: list[Shape] = [{"heads": q, "kv_heads": kv, "dim_qk": dim, "dim_v": dim} for q, kv, dim in HEADS]
    blocks = [(each, n, n, mask) for each, n, mask in product(heads, (256, 1024), ("none", "causal"))]
    blocks += [(heads[1], 512, 2048, "none"), (heads[1], 2048, 512, "none"), (heads[1], 4096, 4096, "causal")]
    return {
        "attention": [
            each | bf16 | {"pass": which, "batch": 1, "q_len": q_len, "kv_len": kv_len, "mask": mask, "window": 0}
            for (each, q_len, kv_len, mask), which in product(blocks, ("forward", "backward"))
        ],
        "merges": [{"batch": 1, "tokens": tokens, "heads": 4, "dim": 64} for tokens in (256, 4096)],
        "gemms": [
            bf16 | {"batch": 1, "m": m, "n": n, "k": k}
            for m, (n, k) in product((8, 128, 1024), ((256, 256), (2048, 512)))
        ],
        "decodes": [
            each | {"batch": batch, "kv_len": kv_len, "values_in_keys": False, "cache_type": "bf16"}
            for each, batch, kv_len in product(heads[1:], (1, 8), (512, 8192))
        ],
        "experts": [
            bf16 | {"rows": rows, "experts": experts, "hidden": hidden, "width": width, "gated": True}
            for rows, (experts, hidden, width) in product((32, 256, 2048), ((2, 512, 1024), (8, 256, 256)))
        ],
    }
