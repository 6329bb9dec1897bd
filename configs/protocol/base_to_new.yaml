# @package _global_
# Train on the first half of the classes, and test on each half by itself.
split: base_to_new
shots: 16
