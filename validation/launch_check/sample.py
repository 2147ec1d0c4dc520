"""Seeded questions for ringsim, as users ask them: with the layout left to the search."""

import random
from collections.abc import Iterator

README_PLAN = ["plan", "--model", "llama-3.1-70b", "--gpus", "32,64,128,256,512,1024"]

# Each framework gets the models that it has code for: dense, MoE, MLA, windowed, tied and hybrid.
TRANSFORMERS_MODELS = [
    "llama-3.1-8b",
    "llama-3.1-70b",
    "qwen3-32b",
    "mixtral-8x7b",
    "deepseek-v2-lite",
    "mistral-7b-v0.1",
    "gemma-2-9b",
    "gpt-oss-20b",
]
MODELS = {
    "megatron": [*TRANSFORMERS_MODELS, "qwen3-235b-a22b", "gemma-3-27b", "nemotron-h-56b"],
    "torchtitan": ["llama-3.1-8b", "llama-3.1-70b", "qwen3-32b", "qwen3-235b-a22b", "deepseek-v2-lite", "gpt-oss-20b"],
    "huggingface": TRANSFORMERS_MODELS,
    "deepspeed": TRANSFORMERS_MODELS,
}

# What a user may fix, of the things that the framework has. A question takes up to two.
PACKED = "workload.documents={sample: [1K, 4K]}"
LORA = "software.lora_rank=16"
BOTH_OFFLOADED = "software.offload=[optimizer, parameters]"
FP8 = "workload.precision=fp8"
BLOCK_SCALED = ["workload.precision=mxfp8", "workload.precision=fp4"]
MUON = "software.optimizer=muon"
CHOICES = {
    "megatron": [
        FP8,
        PACKED,
        "software.zero=1",
        "software.zero=3",
        "software.offload=[optimizer]",
        "software.gradient_bits=16",
        *BLOCK_SCALED,
        MUON,
    ],
    "torchtitan": [
        FP8,
        LORA,
        PACKED,
        BOTH_OFFLOADED,
        "software.compile=false",
        "software.chunked_loss=false",
        *BLOCK_SCALED,
    ],
    "huggingface": [
        LORA,
        "software.weight_bits=4",
        PACKED,
        BOTH_OFFLOADED,
        "software.compile=true",
        "software.fused_elementwise=true",
        "software.chunked_loss=true",
    ],
    "deepspeed": [
        LORA,
        PACKED,
        BOTH_OFFLOADED,
        "software.zero=2",
        "software.gradient_bits=32",
        "software.chunked_loss=true",
    ],
}
# A model, a layout and the software's keys.
FIXED = {
    "megatron": [
        (
            "deepseek-v2-lite",
            "pipeline: 2, virtual_stages: 2, stage_layers: [8, 7, 7, 5], expert: 8",
            "dispatcher: deepep, dispatch_sms: 24, overlap_dispatch: true, cuda_graphs: true,"
            " recompute_modules: [mla_up_proj, moe_act]",
        ),
        ("llama-3.1-8b", "pipeline: 2", "cuda_graphs: true, recompute: full, recompute_layers: 3"),
        ("llama-3.1-8b", "ring: 4", "context_by_sample: true"),
    ],
    "torchtitan": [
        (
            "deepseek-v2-lite",
            "pipeline: 2, virtual_stages: 2, schedule: dualpipe_v, expert: 8",
            "compile: false, dispatcher: hybridep",
        ),
    ],
}


def fixed_questions(framework: str) -> list[list[str]]:
    """With a layout, for the choices that a small sample may not show."""
    return [
        [
            *("run", "--model", model, "--gpus", "16", "--context", "4K", "--set", f"layout={{{layout}}}"),
            *("--set", f"software={{base: {framework}, {software}}}"),
            *(("--set", PACKED) if "context_by_sample" in software else ()),
        ]
        for model, layout, software in FIXED.get(framework, [])
    ]


def questions(framework: str, seed: int) -> Iterator[list[str]]:
    """Endless, since the job of a question may not fit."""
    draw = random.Random(f"{framework} {seed}")
    while True:
        for model in draw.sample(MODELS[framework], len(MODELS[framework])):
            gpus = draw.choice([8, 16, 24, 32, 64, 128])
            context = draw.choice(["8K", "32K", "100000", "128K", "512K", None])
            keys = [f"software.base={framework}", *draw.sample(CHOICES[framework], draw.randint(0, 2))]
            if "software.weight_bits=4" in keys and LORA not in keys:
                keys.append(LORA)
            if "software.zero=2" in keys and BOTH_OFFLOADED in keys:  # only ZeRO 3 offloads parameters
                keys[keys.index(BOTH_OFFLOADED)] = "software.offload=[optimizer]"
            if MUON in keys:  # which has neither FSDP nor offloading
                keys = [key for key in keys if key not in ("software.zero=3", "software.offload=[optimizer]")]
            if LORA in keys:  # torchtitan refuses to adapt NVFP4 layers
                keys = [key for key in keys if key != "workload.precision=fp4"]
            clusters = ["dgx-b200"] if set(BLOCK_SCALED) & set(keys) else ["dgx-h100", "dgx-h100", "dgx-b200"]
            if context and draw.random() < 0.5:
                keys.append(f"workload.batch={gpus * draw.choice([1, 4])}")
            yield [
                *(["run", "--context", context] if context else ["plan"]),
                *("--model", model, "--gpus", str(gpus)),
                *("--cluster", draw.choice(clusters)),
                *(word for key in keys for word in ("--set", key)),
            ]
