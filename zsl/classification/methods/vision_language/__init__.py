"""A vision–language model as the prior, and the seen images for what it misses."""
