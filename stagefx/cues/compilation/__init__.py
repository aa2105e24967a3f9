"""Compiling a show into the tables that the cue logic reads."""
