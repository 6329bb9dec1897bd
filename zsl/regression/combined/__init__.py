"""`ZeroShotRegressor`: HPM, Gaussian processes and boosting on a table, weighted on held-out tasks."""
