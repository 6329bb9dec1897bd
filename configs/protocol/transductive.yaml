# @package _global_
# No labels, and the test images themselves as the unlabelled pile.
split: few_shot
shots: 0
unlabelled: test
