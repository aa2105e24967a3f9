"""The worker that plays music."""
