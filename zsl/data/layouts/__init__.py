"""What is what in users' files: labels, images, features and descriptions. docs/layouts.md lists them."""
