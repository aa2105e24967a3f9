"""Scoring library images against a dancer's example images."""
