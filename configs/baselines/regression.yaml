nearest_task:
  _target_: zsl.regression.hpm.baselines.NearestTask
linear_interpolation:
  _target_: zsl.regression.hpm.baselines.LinearInterpolation
hm:
  _target_: zsl.regression.hpm.baselines.HM
  model_degree: 3
  head_degree: 2
pooled:
  _target_: zsl.regression.hpm.baselines.Pooled
  random_state: ${seed}
