# @package _global_
defaults:
  - override /task: real_tables

name: real_tables
