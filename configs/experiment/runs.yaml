# @package _global_
# What `zsl fit` does with a table of runs.
defaults:
  - override /task: runs

name: runs
