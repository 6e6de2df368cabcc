"""Recordings, their cached features, and the batches made from them."""
