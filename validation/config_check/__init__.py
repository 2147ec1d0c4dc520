"""Compares ringsim's counts of a config.json with those of the model that Transformers builds from it."""

import os

os.environ["HF_HUB_OFFLINE"] = "1"  # a few default configs would download their parts
