"""Holds `ringsim serving` against measured engines, and fits the presets' host times."""
