_target_: zsl.data.sets.flowers.load_flowers
precomputed: ${oc.select:image_features.file,null}  # with stored features, no photograph is needed
prompt: "a photo of a {}, a type of flower."  # for the few-shot protocols
