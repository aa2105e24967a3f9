"""Limits that command-line options state. They have their own module so that `--help` imports little."""

MAX_PERFORMERS = 8
MAX_NAME_LENGTH = 120
