"""The operator page, which displays and controls a running show."""
