# Source: the config.json of openai/gpt-oss-120b on Hugging Face.
format_version: 1
description: gpt-oss 120B, 4 of 128 experts and a short window on every other layer
base: gpt-oss-20b
layers: 36
experts: 128
