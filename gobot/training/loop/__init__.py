"""The training loop: the optimiser, checkpoints and distributed training."""
