# @package _global_
# Few-shot, with the other training images as an unlabelled pile.
split: few_shot
shots: 4
unlabelled: train
