"""Faults that can be found in a data set before training."""
