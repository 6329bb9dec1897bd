"""Classification protocols, from data to table, figures and `metrics.json`."""
