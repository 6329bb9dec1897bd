_target_: zsl.data.sets.xlsa17.load_xlsa17
folder: ???  # holds res101.mat and att_splits.mat
descriptions: null  # texts to use in place of the attributes
