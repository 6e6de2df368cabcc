"""The public collections, and how they come onto this machine."""
