"""Measuring a model: streams of audio, rates, and the report."""
