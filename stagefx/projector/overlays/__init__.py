"""Titles and screen masks, which are rendered ahead of their cues."""
