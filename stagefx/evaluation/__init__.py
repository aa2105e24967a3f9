"""Accuracy metrics for recognizers and for image ranking."""
