"""Measures the memory and collectives of real training frameworks without a GPU. See docs/oracle.md."""
