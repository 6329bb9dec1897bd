# @package _global_
defaults:
  - override /data: eurosat
  - override /image_features: siglip_dinov2
  - override /model: vl
  - override /baselines: few_shot
  - override /protocol: few_shot

name: few_shot
stored_features: siglip-base+dinov2-small  # what image_features=precomputed reads
on_request: [coop]  # it takes minutes to hours without a GPU
