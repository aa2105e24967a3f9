"""The data, frame sequences and measurement code that several benchmarks share."""
