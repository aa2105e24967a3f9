"""The value types that cross layers."""
