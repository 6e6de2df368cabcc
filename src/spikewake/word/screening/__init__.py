"""Finds the mislabelled audio of a training, before there is a model of the word."""
