# @package _global_
defaults:
  - override /data: xlsa17

name: xlsa17
image_features: null  # res101.mat holds them
split: proposed  # or validation
save_model: true
