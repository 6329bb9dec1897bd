"""What is what in users' files: labels, images, features and descriptions. docs/reference/data.md lists them."""
