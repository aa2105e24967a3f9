"""The operations of `POST /do/<name>`. Their signatures validate requests, and aliases are the JSON keys."""
