"""What rooms, devices and lines do to sound. data/batches.py draws the rest: talkers, noise, tempo and timbre."""
