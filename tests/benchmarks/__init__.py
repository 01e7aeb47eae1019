"""Benchmarks beside the real peers: `python -m tests.benchmarks`. Each checks its answers as it is timed."""
