"""Reading and preparing image features, the same for training and for prediction."""
