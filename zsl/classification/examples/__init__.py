"""Classes that have a few labelled images: one rule, on top of any method."""
