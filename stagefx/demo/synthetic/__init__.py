"""Synthetic dancers and backgrounds with exact ground truth."""
