"""The checks that `stagefx doctor` runs."""
