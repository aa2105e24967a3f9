"""Subprocesses: the message channel, supervised workers and one-off jobs."""
