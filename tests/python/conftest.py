import json
import signal
import subprocess
import sys

import pytest

# A shell's background job inherits an ignored SIGINT, and the tests of Ctrl-C would then run for hours.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """Runs the program that the package holds."""

    def run(*words):
        return subprocess.run([sys.executable, "-m", "ringsim", *words], capture_output=True, text=True)

    return run


@pytest.fixture
def llama_config():
    """A Llama of 2 layers, with the parameters that its sizes give."""
    hidden, ffn, vocab, kv = 512, 1024, 1000, 128
    config = {
        "model_type": "llama",
        "num_hidden_layers": 2,
        "hidden_size": hidden,
        "intermediate_size": ffn,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "vocab_size": vocab,
        "tie_word_embeddings": False,
    }
    layer = 2 * hidden * hidden + 2 * hidden * kv + 3 * hidden * ffn + 2 * hidden
    return json.dumps(config), 2 * layer + 2 * vocab * hidden + hidden
