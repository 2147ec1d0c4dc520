"""One driver for each software preset, in a module of the preset's name. A driver defines:

PACKAGES: the distributions whose versions the record gives.
trace(job, stage, tracker): builds one rank of that pipeline stage, and runs its steps under the tracker.
"""
