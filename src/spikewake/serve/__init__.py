"""A Wyoming wake-word service. Bytes flow server → connection → session (frames) → stream (pcm) → detector."""
