"""Quadratic programs on a Gram matrix: the seen SVMs, SVM-DT and multiple kernel learning."""
