"""What `zsl predict` and `zsl evaluate` find, and its forms: a table, CSV, JSON and a page."""
