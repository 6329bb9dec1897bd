linear_dt:
  _target_: zsl.classification.baselines.LinearDT
  text_features: ${text_features}
  deal_by: names
  device: ${device}
  random_state: ${seed}
