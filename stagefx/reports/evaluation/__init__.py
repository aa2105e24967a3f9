"""The reports of `stagefx evaluate`."""
