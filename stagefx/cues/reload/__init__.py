"""Migrating the cue logic's state to an edited show."""
