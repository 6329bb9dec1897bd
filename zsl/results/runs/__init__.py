"""A regressor's results as tables, figures and a page."""
