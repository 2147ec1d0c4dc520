"""A module for each software preset.

Its `launch(job)` gives the printed settings to the framework, as rank 0 of a fake process group. It raises what the
framework raises, and returns what the framework understood, under the names of `Job.predicted`.
"""
