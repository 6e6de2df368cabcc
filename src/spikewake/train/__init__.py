"""What every training shares: options, the loop, the loss, checkpoints and quantising."""
