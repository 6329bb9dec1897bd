"""Image feature extractors, one a file."""
