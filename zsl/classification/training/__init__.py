"""What every fit starts from, and the trials in which seen classes are held out."""
