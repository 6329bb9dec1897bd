"""What a user's files mean. Each kind of input has an ordered list of readers: see `reader.py`."""
