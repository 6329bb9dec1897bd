# The settings of Reis's paper, beside the usual baselines.
defaults:
  - regression
  - _self_

hm:
  head_degree: 3
hm_degree_6:
  _target_: zsl.regression.hpm.baselines.HM
  model_degree: 6
  head_degree: 3
hpm_paper:
  _target_: zsl.regression.HyperProcessModel
  head:
    _target_: zsl.regression.Polynomial
    degree: 4
  n_components: 4
  n_landmarks: 100
  device: ${device}
