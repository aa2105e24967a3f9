"""Long-running studio operations, each in its own subprocess."""
