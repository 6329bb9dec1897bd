_target_: zsl.data.sets.birds.load_birds
descriptions: articles  # articles or attributes
precomputed: ${oc.select:image_features.file,null}  # with stored features, no photograph is needed
