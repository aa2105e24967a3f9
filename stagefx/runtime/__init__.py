"""The engine that runs a live show: event processing, worker processes, health, reload and recovery."""
