"""The worker that processes camera frames."""
