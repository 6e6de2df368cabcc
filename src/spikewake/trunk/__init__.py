"""Making a trunk: labels for speech, and pre-training on them."""

import os

# Transcription loads huggingface_hub, and transformers may load onnxruntime. Both read these as they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
