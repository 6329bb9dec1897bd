# @package _global_
logger: {}  # or +logger._target_=... for any of Lightning's
