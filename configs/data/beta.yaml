_target_: zsl.data.sets.beta.load_beta
sources: fitted  # fitted to 20 points each, as in the paper, or exact
