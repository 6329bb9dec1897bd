conse:
  _target_: zsl.classification.baselines.ConSE
  text_features: ${text_features}
  text_kernel: ${text_kernel}
  deal_by: names
  device: ${device}
  random_state: ${seed}
