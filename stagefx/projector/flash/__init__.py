"""Limiting flashes to the thresholds of WCAG 2.3.1."""
