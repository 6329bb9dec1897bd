# @package _global_
# The paper's: train on some classes, and test on others that are only described.
{}
