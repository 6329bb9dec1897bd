"""Text features, one kind a file."""
