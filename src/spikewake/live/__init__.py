"""Keyword spotting on whole streams and on a microphone, with kept clips, recorded takes and the wake command."""
