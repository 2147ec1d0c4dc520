# Source: the config.json of deepseek-ai/DeepSeek-V3.2 on Hugging Face.
format_version: 1
description: DeepSeek-V3.2, MLA over the 2,048 keys that an indexer picks
base: deepseek-v3
indexer: {heads: 64, dim: 128, top_k: 2048}
