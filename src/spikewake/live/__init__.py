"""Listening to a microphone: utterances, echo cancelling, takes and the wake command."""
