"""Speech and noise made from nothing but text. It needs the extra `train`."""
