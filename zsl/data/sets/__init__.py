"""Data sets, one a file: the built-in ones, and a user's own."""
