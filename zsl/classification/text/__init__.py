"""The text side of every method: a weighted mix of kernels between descriptions."""
