# The task's file brings in the config groups that it uses, and wires them into its function.
defaults:
  - _self_
  - task: classification
  - logger: none
  - override hydra/job_logging: none

name: run
seed: 0
device: auto  # auto, cpu, cuda or cuda:N
output_dir: outputs/${name}/${now:%Y-%m-%d_%H-%M-%S}
resume: false  # true goes on in output_dir, or by default in the latest run of this name
force: false  # true replaces files in output_dir that are no earlier run's, or were changed since

hydra:
  output_subdir: null
  hydra_logging:  # Hydra's own progress, without every library's
    root: {level: WARNING}
    loggers:
      hydra: {level: INFO}
      hydra_plugins: {level: INFO}
  run:
    dir: ${folder_to_use:${output_dir},${resume}}
  sweep:
    dir: ${folder_to_use:${output_dir},${resume}}
  callbacks:
    end_of_sweep:
      _target_: zsl.cli.train.EndOfSweep
  help:
    template: |
      usage: zsl train +experiment=NAME [KEY=VALUE ...] [-m]

      Run an experiment. It leaves metrics.json, config.yaml, figures and TensorBoard events in output_dir.

      examples:
        zsl train +experiment=glyphs
        zsl train +experiment=birds_ds fold=0 image_features=precomputed
        zsl train +experiment=own data.images=photos/ data.descriptions=species.csv output_dir=run
        zsl train -m +experiment=birds_ds model.lambda1=0.01,0.1,1     (a sweep)
        zsl train -m +experiment=few_shot data=dtd shots=1,4,16 seed=0,1,2
        zsl train +experiment=birds_ds --cfg job                       (show every key, and run nothing)

      Choose an option with GROUP=OPTION:
      $APP_CONFIG_GROUPS
