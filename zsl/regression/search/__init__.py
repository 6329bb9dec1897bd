"""Choosing settings: the next runs, the best ones, and those that reach a target."""
