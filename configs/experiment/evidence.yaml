# @package _global_
defaults:
  - override /task: evidence

name: evidence
