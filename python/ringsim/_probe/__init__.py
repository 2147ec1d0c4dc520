"""The probe of a cluster. Rank 0 decides and writes; only `ranks` and `transfers` need PyTorch."""
