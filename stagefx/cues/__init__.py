"""Cue logic as a pure function of timestamped events."""
