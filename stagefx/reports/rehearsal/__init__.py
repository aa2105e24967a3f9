"""The reports of `stagefx rehearse`."""
