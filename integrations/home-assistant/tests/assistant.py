"""An Assist pipeline from the wake word to speech-to-text, fed as a satellite feeds it."""

import asyncio
import functools
import wave
from pathlib import Path

from homeassistant.components import assist_pipeline, stt, wake_word
from homeassistant.core import Context

CHECKOUT = Path(__file__).resolve().parents[3]
ENTITY = "wake_word.spikewake"
CHUNK_BYTES, CHUNK_S = 1024, 0.032
SPEED = 4  # times real time
SOUND = stt.SpeechMetadata(
    "en",
    stt.AudioFormats.WAV,
    stt.AudioCodecs.PCM,
    stt.AudioBitRates.BITRATE_16,
    stt.AudioSampleRates.SAMPLERATE_16000,
    stt.AudioChannels.CHANNEL_MONO,
)


class Transcriber(stt.Provider):
    """Keeps what it is given."""

    supported_languages = (SOUND.language,)
    supported_formats = (SOUND.format,)
    supported_codecs = (SOUND.codec,)
    supported_bit_rates = (SOUND.bit_rate,)
    supported_sample_rates = (SOUND.sample_rate,)
    supported_channels = (SOUND.channel,)
    heard = b""

    async def async_process_audio_stream(self, metadata, stream):
        self.heard = b"".join([chunk async for chunk in stream])
        return stt.SpeechResult("turn on the lights", stt.SpeechResultState.SUCCESS)


@functools.cache
def example():
    with wave.open(str(CHECKOUT / "examples/alexa.wav")) as file:
        return file.readframes(file.getnframes())


async def offered(hass):
    words = await wake_word.async_get_wake_word_detection_entity(hass, ENTITY).get_supported_wake_words()
    return {word.id: word for word in words}


async def run_pipeline(hass, word, patience_s=30):
    """Says the example, and then waits in silence until it has woken. Returns each event's data by its type."""

    async def satellite():
        audio = example() + bytes(patience_s * SPEED * 32000)
        for start in range(0, len(audio), CHUNK_BYTES):
            yield audio[start : start + CHUNK_BYTES]
            if start > len(example()) and "stt-start" in events:
                return
            await asyncio.sleep(CHUNK_S / SPEED)

    pipeline = assist_pipeline.async_get_pipeline(hass)
    await assist_pipeline.async_update_pipeline(
        hass, pipeline, stt_engine="stand_in", stt_language="en", wake_word_entity=ENTITY, wake_word_id=word
    )
    events = {}
    await assist_pipeline.async_pipeline_from_audio_stream(
        hass,
        context=Context(),
        event_callback=lambda event: events.update({event.type: event.data}),
        stt_metadata=SOUND,
        stt_stream=satellite(),
        audio_settings=assist_pipeline.AudioSettings(is_vad_enabled=False),
        start_stage=assist_pipeline.PipelineStage.WAKE_WORD,
        end_stage=assist_pipeline.PipelineStage.STT,
    )
    return events
