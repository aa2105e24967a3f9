"""A show file together with the files that it refers to."""
