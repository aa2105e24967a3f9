"""One driver for each type of desk. Drivers do no I/O."""
