"""Each attention library's adapter against dense attention."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import attention_stand_ins as stand_ins
import pytest
import torch
from dense_attention import check_kernel, check_random_blocks, random_blocks, visible

from ringsim._torch.attention import AttentionKernel, Block, attention_kernel, operators
from ringsim._torch.attention.launch import Launch
from ringsim._torch.attention.pieces import pieces_of
from ringsim._torch.errors import RunError

GPU = torch.device("cuda", 0)
PACKAGES = {
    "fa2": ("flash_attn", "flash_attn.flash_attn_interface", stand_ins.flash_attention_2),
    "fa3": ("flash_attn_3", "flash_attn_interface", stand_ins.flash_attention_3),
    "fa4": ("flash_attn_4", "flash_attn.cute.interface", stand_ins.flash_attention_4),
}
RELEASES = [("fa2", "2.6.3"), ("fa2", "2.8.3"), ("fa3", "3.0.0b1"), ("fa3", "3.0.0")]
RELEASES += [("fa4", "4.0.0b1"), ("fa4", "4.0.0b27")]
DOCUMENTS = [Block(i * (i + 1) // 2, i + 1, i * (i + 1) // 2, i + 1, True, 0) for i in range(1, 20)]

needs_variable_lengths = pytest.mark.skipif(torch.__version__ < "2.9", reason="it lacks the operators")

Install = Callable[..., None]


@pytest.fixture(autouse=True)
def hopper(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.backends.cudnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 91901)
    monkeypatch.setattr(torch.version, "hip", None)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def install(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Install:
    def install(name: str, release: str, **replaced: Any) -> None:
        distribution, module, functions = PACKAGES[name]
        folder = tmp_path / f"{distribution}-{release}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {distribution}\nVersion: {release}\n")
        monkeypatch.setitem(sys.modules, module, SimpleNamespace(**functions(release) | replaced))

    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    return install


def cudnn(monkeypatch: pytest.MonkeyPatch, variable_lengths: bool) -> AttentionKernel:
    monkeypatch.setattr(operators, "uses_cudnn_for_variable_lengths", lambda device: variable_lengths)
    return attention_kernel("cudnn", GPU)


@pytest.mark.parametrize("has_all_masks", [False, True])
def test_pieces_hold_each_unmasked_pair_once(has_all_masks: bool) -> None:
    rng = random.Random(2)
    for _ in range(300):
        block = random_blocks(rng)[0]._replace(q_begin=0, kv_begin=0)
        count, writes = torch.zeros(block.q_len, block.kv_len), torch.zeros(block.q_len)
        for treatment, pieces in pieces_of([block], has_all_masks).items():
            for queries, keys, _ in pieces:
                mask = visible(Block(0, len(queries), 0, len(keys), treatment.causal, treatment.window))
                count[queries.start : queries.stop, keys.start : keys.stop] += (
                    mask.flip(0, 1) if treatment.mirrored else mask
                )
                assert writes[queries].eq(treatment.merged).all()
                writes[queries] = 1
        assert torch.equal(count, visible(block).float()), block


def test_a_million_tokens_under_a_window_take_few_launches() -> None:
    pieces = pieces_of([Block(0, 1 << 20, 0, 1 << 20, True, 4000)], has_all_masks=False)
    shapes = {(treatment, len(each.queries), len(each.keys)) for treatment, alike in pieces.items() for each in alike}
    assert len(shapes) <= 7
    assert max(max(shape[1:]) for shape in shapes) == 4000


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_cpu(dtype: torch.dtype) -> None:
    kernel = attention_kernel("fa3", torch.device("cpu"))
    assert kernel.name == "torch"
    check_random_blocks(kernel, dtype, 60)


@pytest.mark.parametrize(("name", "release"), RELEASES)
def test_flash_attention(install: Install, name: str, release: str) -> None:
    install(name, release)
    kernel = attention_kernel(name, GPU)
    assert (kernel.name, kernel.version) == (name, release)
    check_random_blocks(kernel, torch.bfloat16, 15)
    check_kernel(kernel, [Block(0, 20, 0, 6, False, 2)], torch.bfloat16, dims=(192, 128))


@pytest.mark.parametrize("hip", [None, "7.0"])
def test_pytorchs_flash_attention(monkeypatch: pytest.MonkeyPatch, hip: str | None) -> None:
    monkeypatch.setattr(torch.version, "hip", hip)
    with stand_ins.Operators():
        check_random_blocks(attention_kernel("torch", GPU), torch.bfloat16, 12)


@pytest.mark.parametrize("recent", [False, pytest.param(True, marks=needs_variable_lengths)])
def test_cudnn(monkeypatch: pytest.MonkeyPatch, recent: bool) -> None:
    monkeypatch.setattr("ringsim._torch.attention.kernel.MOST_PLANS_OF_A_TASK", 35)
    kernel = cudnn(monkeypatch, variable_lengths=recent)
    assert kernel.version == "9.19.1"
    with stand_ins.Operators(lse_has_last_axis=recent):
        check_random_blocks(kernel, torch.bfloat16, 12)
        check_kernel(kernel, [Block(0, 5, 0, 1, False, 0), Block(5, 1, 1, 9, True, 0)], torch.bfloat16, dims=(24, 16))


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        ("torch", [Block(0, 40, 0, 100, True, 30)]),
        pytest.param("torch", DOCUMENTS, marks=needs_variable_lengths),
        ("cudnn", [Block(0, 40, 0, 100, True, 30)]),
        ("cudnn", [Block(0, 1, 0, 100, False, 0)]),
    ],
)
def test_calls_suit_pytorchs_meta_kernels(monkeypatch: pytest.MonkeyPatch, name: str, blocks: list[Block]) -> None:
    library = (cudnn(monkeypatch, False) if name == "cudnn" else attention_kernel(name, GPU)).library
    q, k, v, out = (
        torch.empty(256, 2, heads, dim, dtype=torch.bfloat16, device="meta")
        for heads, dim in ((8, 192), (2, 192), (2, 128), (8, 128))
    )
    lse = torch.empty(256, 2, 8, device="meta")
    for treatment, pieces in pieces_of(blocks, library.has_all_masks).items():
        launch = Launch(library, treatment, pieces if name == "torch" else pieces[:1], q, v)
        operands = launch.backward_operands(q, k, v, out, lse, out)
        results = *library.forward(launch.call, *operands[:3]), *library.backward(launch.call, *operands)
        assert [each.shape for each in results] == [operands[i].shape for i in (3, 4, 0, 1, 2)]


@needs_variable_lengths
@pytest.mark.parametrize("name", ["fa2", "torch", "cudnn"])
def test_packed_documents_are_one_launch(install: Install, monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    install("fa2", "2.8.3")
    kernel = cudnn(monkeypatch, True) if name == "cudnn" else attention_kernel(name, GPU)
    with nullcontext() if name == "fa2" else stand_ins.Operators():
        q = torch.zeros(210, 1, 2, 8, dtype=torch.bfloat16)
        run = kernel.forward(DOCUMENTS, q, q, q, torch.empty_like(q), torch.empty(210, 1, 2))
        stand_ins.launches.clear()
        run()
    assert stand_ins.launches == {"ragged": 1}


def test_cudnn_without_variable_lengths_refuses_a_plan_for_each_document(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(RunError, match="19 plans for the packed documents.*--kernel"):
        check_kernel(cudnn(monkeypatch, False), DOCUMENTS, torch.bfloat16)


def test_cudnn_is_refused_on_rocm(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.raises(RunError, match="has no cuDNN.*--kernel"):
        attention_kernel("cudnn", GPU)


@pytest.mark.parametrize(("name", "package"), [("fa2", "flash-attn"), ("fa3", "flash-attn-3")])
def test_a_missing_package_is_named_where_only_flash_attention_4_is_installed(
    install: Install, monkeypatch: pytest.MonkeyPatch, name: str, package: str
) -> None:
    install("fa4", "4.0.0b27")
    monkeypatch.setattr(sys, "path", sys.path[:1])
    with pytest.raises(RunError, match=f"{name} needs the package {package}: .*pip install.*--kernel"):
        attention_kernel(name, GPU)


def test_a_package_that_does_not_load_is_named(install: Install, monkeypatch: pytest.MonkeyPatch) -> None:
    install("fa3", "3.0.0")
    monkeypatch.setitem(sys.modules, "flash_attn_interface", None)
    with pytest.raises(RunError, match="flash-attn-3, whose release 3.0.0 does not load.*--kernel"):
        attention_kernel("fa3", GPU)


def test_what_a_library_refuses_is_found_before_the_run(install: Install) -> None:
    install("fa2", "2.8.3")
    q = torch.empty(4, 1, 2, 512, dtype=torch.bfloat16)
    with pytest.raises(RunError, match=r"fa2 cannot run the forward pass .* heads of 512 and 512 \(head sizes\).*--k"):
        attention_kernel("fa2", GPU).forward([Block(0, 4, 0, 4, False, 0)], q, q, q, q, q[..., 0])


def test_a_renamed_parameter_is_found_before_the_run(install: Install) -> None:
    def forward(q: Any, k: Any, v: Any, softmax_scale: float, causal: bool, local: Any = (None, None)) -> Any:
        return stand_ins.Problem(q, k, v, (None,) * 4, softmax_scale, causal, local).forward()

    install("fa4", "5.0", _flash_attn_fwd=forward)
    q = torch.empty(9, 1, 2, 8, dtype=torch.bfloat16)
    with pytest.raises(RunError, match="fa4 5.0 gives a wrong output .* a window"):
        attention_kernel("fa4", GPU).forward([Block(0, 9, 0, 9, True, 3)], q, q, q, q, q[..., 0])
