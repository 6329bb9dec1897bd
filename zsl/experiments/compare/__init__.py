"""Joining runs into one table and one plot."""
