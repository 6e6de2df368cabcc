"""The paper's analyses of a trained encoder."""
