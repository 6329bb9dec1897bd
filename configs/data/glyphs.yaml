_target_: zsl.data.sets.glyphs.load_glyphs
images_per_class: 20
seed: ${seed}
