# The data set's loader reads <data set>/features/<file>.npz, and needs no photographs.
_target_: zsl.features.Precomputed
file: ${oc.select:stored_features,dinov2-small}  # a+b is two files side by side
