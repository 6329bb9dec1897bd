# It needs `pip install wandb`.
_target_: pytorch_lightning.loggers.WandbLogger
save_dir: ${hydra:runtime.output_dir}
project: ${name}
