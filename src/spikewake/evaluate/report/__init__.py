"""A measurement as one web page."""
