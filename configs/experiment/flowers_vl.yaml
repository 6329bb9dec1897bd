# @package _global_
defaults:
  - override /data: flowers
  - override /image_features: siglip_dinov2
  - override /model: vl
  - override /baselines: siglip

name: flowers_vl
split: random
stored_features: siglip-base+dinov2-small  # what image_features=precomputed reads
baselines:
  siglip_alone:
    subject: flower
