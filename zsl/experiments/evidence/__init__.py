"""What names, labels and unlabelled images each add, beside SigLIP and logistic regression."""
