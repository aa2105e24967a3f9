"""Fakes, harnesses and synthetic data that the tests and the benchmarks share."""
