"""What some languages need beyond espeak-ng."""
