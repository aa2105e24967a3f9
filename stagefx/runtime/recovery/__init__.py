"""The checkpoint of a running show, and resuming from it after a crash."""
