"""Saved models: one versioned file of tensors and plain values, which never runs code when opened."""

from zsl.storage.model_file import FORMAT_VERSION, load, save
from zsl.storage.parts import stored

__all__ = ["FORMAT_VERSION", "load", "save", "stored"]
