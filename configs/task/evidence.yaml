# @package _global_
defaults:
  - /data: folder
  - /image_features: siglip_dinov2
  - /model: vl

shots: [1, 2, 4, 8, 12]  # labels a class
draws: 2  # random divisions into the pile and the later images

task:
  _target_: zsl.experiments.evidence.experiment.run_evidence
  _partial_: true
  data: ${data}
  image_features: ${image_features}
  model: ${model}
  shots: ${shots}
  draws: ${draws}
  seed: ${seed}
