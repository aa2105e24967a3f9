"""The demo: a synthetic dancer, a generated show and a mock desk."""
