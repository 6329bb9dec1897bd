# @package _global_
# Train on a few images of every class, and test on the same classes.
split: few_shot
shots: 16
