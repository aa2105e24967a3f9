"""Building pose files from examples."""
