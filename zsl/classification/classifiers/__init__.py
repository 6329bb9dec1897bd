"""What a model hands out: scores, probabilities and strangers, in torch alone."""
