// An audio file, decoded by the browser and heard from end to end.
import { Stream } from "runtime";
import settings from "settings";

// A browser decodes a whole file at once, into memory.
const MAX_MINUTES = 10;
const MAX_MEGABYTES = 250;
const FLUSH_SECONDS = 0.5; // of silence, so that a word at the very end is heard

/** Loads `file` into the audio element `player`, and returns its sound at 16 kHz. */
export async function decode(file, player) {
  const tooMuch = (what) => new Error(`${file.name} is ${what}. Cut it, or give it to “spikewake detect”.`);
  const notAudio = () => {
    throw new Error(`${file.name} is not audio that this browser can read, or it is damaged. Try WAV, FLAC or MP3.`);
  };
  const checkLength = ({ duration }) => {
    if (Number.isFinite(duration) && duration > 60 * MAX_MINUTES) throw tooMuch(`over ${MAX_MINUTES} minutes long`);
  };
  if (file.size > MAX_MEGABYTES * 1e6) throw tooMuch(`over ${MAX_MEGABYTES} MB`);
  await load(file, player).catch(notAudio);
  checkLength(player);
  const decoder = new OfflineAudioContext(1, 1, settings.sampleRate);
  const sound = await file.arrayBuffer().then((bytes) => decoder.decodeAudioData(bytes)).catch(notAudio);
  checkLength(sound); // not every file declares its length
  return sound;
}

function load(file, player) {
  URL.revokeObjectURL(player.src);
  return new Promise((resolve, reject) => {
    Object.assign(player, { onloadedmetadata: resolve, onerror: reject, src: URL.createObjectURL(file) });
  });
}

/**
 * Mixing channels could cancel a voice, so the model hears each, or each pair if it has two microphones.
 * Returns the one with the most detections, and among equals the highest score.
 */
export async function hearBestChannel(sound) {
  let best;
  for (let first = 0; first < sound.numberOfChannels; first += settings.microphones) {
    const last = sound.numberOfChannels - 1;
    const channels = Array.from({ length: settings.microphones }, (_, n) => Math.min(first + n, last));
    const stream = await Stream.open();
    const detections = [
      ...stream.hear(channels.map((channel) => sound.getChannelData(channel))),
      ...stream.hear(channels.map(() => new Float32Array(FLUSH_SECONDS * settings.sampleRate))),
    ];
    const merit = detections.length + stream.steps.reduce((peak, step) => Math.max(peak, step.score), 0);
    if (!best || merit > best.merit) best = { stream, detections, channels, merit };
  }
  return best;
}
