"""The engine's worker processes. Each has a client in the engine and a process entry point."""
