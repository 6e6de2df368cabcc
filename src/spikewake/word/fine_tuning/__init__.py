"""Teaches a finished model to ignore its false accepts."""
