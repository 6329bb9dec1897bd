_target_: zsl.data.sets.families.load_family
name: diode  # diode, morse, diffusion, filter, wave, plume or projectile
layout: grid  # grid or scattered
noise: 0.0  # each source's error, as a share of the spread between sources
seed: ${seed}
