"""The settings of each type of output."""
