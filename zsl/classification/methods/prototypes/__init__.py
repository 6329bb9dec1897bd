"""The self-tuning method: class means, episodes on held-out classes, and the search."""
