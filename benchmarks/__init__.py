"""Benchmarks. Each module runs with `python -m benchmarks.NAME`."""
