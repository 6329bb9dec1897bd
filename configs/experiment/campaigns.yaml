# @package _global_
defaults:
  - override /task: campaigns

name: campaigns
