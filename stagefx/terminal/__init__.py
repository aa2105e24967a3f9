"""The operator's terminal interface during a show."""
