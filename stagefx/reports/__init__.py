"""Evaluation, rehearsal and show reports."""
