"""Loading and caching background images and videos."""
