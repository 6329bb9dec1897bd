"""Readers and writers, one kind of file each."""
