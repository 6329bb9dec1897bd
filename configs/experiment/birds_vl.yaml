# @package _global_
defaults:
  - override /image_features: siglip_dinov2
  - override /model: vl
  - override /baselines: siglip

name: birds_vl
split: random
stored_features: siglip-base+dinov2-small  # what image_features=precomputed reads
baselines:
  siglip_alone:
    subject: bird
