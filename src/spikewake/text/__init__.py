"""Spelling to phones, offline and with NumPy alone."""

from spikewake.text.phones import ENGLISH, Pronunciation, plain_letters
from spikewake.text.say import read_say
from spikewake.text.spelling import guessed, pronounce

__all__ = ["ENGLISH", "Pronunciation", "guessed", "plain_letters", "pronounce", "read_say"]
