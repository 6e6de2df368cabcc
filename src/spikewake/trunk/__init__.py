"""Making a trunk: labels for speech, and pre-training on them."""
