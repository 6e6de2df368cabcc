"""From text or takes to a model. It starts in api.py, and needs the extra `train`."""
