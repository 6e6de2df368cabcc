"""Speech and noise made from nothing but text. It needs the extra `train`."""

import os

# Both libraries read these as they are imported, and Piper imports the first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
