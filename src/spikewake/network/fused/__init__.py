"""The encoder and the layer on fast kernels. plain.py defines what they compute."""
