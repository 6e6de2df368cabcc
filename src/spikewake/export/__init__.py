"""A model, in the forms that other platforms run."""
