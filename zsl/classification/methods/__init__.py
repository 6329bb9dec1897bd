"""The methods that turn descriptions into classifiers."""
