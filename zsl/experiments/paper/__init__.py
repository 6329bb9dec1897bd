"""The runs and tables of the results page."""
