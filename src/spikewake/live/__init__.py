"""The microphone, and what happens around a detection: kept clips, recorded takes and the wake command."""
