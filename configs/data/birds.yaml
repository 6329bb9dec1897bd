_target_: zsl.data.sets.birds.load_birds
descriptions: articles  # articles or attributes
precomputed: ${oc.select:image_features.file,null}  # with stored features, no photograph is needed
prompt: "a photo of a {}, a type of bird."  # for the few-shot protocols
