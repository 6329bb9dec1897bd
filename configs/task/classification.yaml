# @package _global_
defaults:
  - /data: birds
  - /image_features: dinov2_small
  - /image_kernel: gaussian
  - /text_features: tfidf
  - /text_kernel: linear
  - /solver: lbfgs
  - /adjust: svm_dt_anchored
  - /model: classifier
  - /trainer: default
  - /baselines: none
  - _self_
  - /protocol: unseen_classes

split: folds  # folds, random, a published split such as easy or hard, few_shot, or base_to_new
shots: null  # training images a class; null is all
unlabelled: null  # the pile: train is the other training images, and test the test images
test_share: 0.3  # of each class, for few_shot and base_to_new on data with no published test part
methods: null  # the methods to run, such as [mine,gda]; null is all but those on request
on_request: []
text_tower: null  # the checkpoint for methods that ask for it; null is that of the image features
fold: null  # one fold, from 0; null runs them all
selected: null  # the method whose result the run returns; null is the one that `adjust` names, or `tuned`
generalised: true  # U, S, H and AUSUC, whose calibration costs a second, smaller fit
transductive: false  # true adds a method that learns from the unlabelled test images
explain: 0  # how many of the first fold's unseen classes to explain, in text and in a picture
named: true  # false calls each class by a random code, and strikes its name from its description
save_model: false  # true writes model.pt: the first split's model, with its unseen classes added

task:
  _target_: zsl.experiments.classification.experiment.run_classification
  _partial_: true
  data: ${data}
  image_features: ${image_features}
  model: ${model}
  baselines: ${baselines}
  split: ${split}
  fold: ${fold}
  seed: ${seed}
  selected: ${selected}
  generalised: ${generalised}
  transductive: ${transductive}
  explain: ${explain}
  named: ${named}
  save_model: ${save_model}
  shots: ${shots}
  unlabelled: ${unlabelled}
  test_share: ${test_share}
  methods: ${methods}
  on_request: ${on_request}
  text_tower: ${text_tower}
