"""The Hyper-Process Model."""
