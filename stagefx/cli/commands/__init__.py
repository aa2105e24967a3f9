"""One module for each command, named after it. Its `HELP` constant is its help text."""
