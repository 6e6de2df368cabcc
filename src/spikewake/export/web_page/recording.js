// An audio file, decoded by the browser and heard from end to end.
import { Detector, microphones } from "spikewake";

// A browser decodes a whole file at once, into memory.
const MAX_MINUTES = 10;
const MAX_MEGABYTES = 250;
const SAMPLE_RATE = 16000;
const SLICE_MS = 30; // of work, before the page gets a turn

/** Returns the sound at 16 kHz, and the seconds that the browser's player expects of it. */
export async function decode(file) {
  const tooMuch = (what) => new Error(`It is ${what}. Cut it, or give it to “spikewake detect”.`);
  const notAudio = () => {
    throw new Error("It is not audio that this browser can read, or it is damaged. Try WAV, FLAC or MP3.");
  };
  const checkLength = (seconds) => {
    if (Number.isFinite(seconds) && seconds > 60 * MAX_MINUTES + 1) throw tooMuch(`over ${MAX_MINUTES} minutes long`);
  };
  if (file.size > MAX_MEGABYTES * 1e6) throw tooMuch(`over ${MAX_MEGABYTES} MB`);
  const expectedSeconds = await lengthOf(file).catch(notAudio);
  checkLength(expectedSeconds);
  const decoder = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const sound = await file.arrayBuffer().then((bytes) => decoder.decodeAudioData(bytes)).catch(notAudio);
  checkLength(sound.duration); // not every file declares its length
  return { sound, expectedSeconds };
}

function lengthOf(file) {
  const probe = new Audio();
  const src = URL.createObjectURL(file);
  return new Promise((resolve, onerror) => {
    Object.assign(probe, { preload: "metadata", onloadedmetadata: () => resolve(probe.duration), onerror, src });
  }).finally(() => {
    probe.removeAttribute("src");
    probe.load(); // a page may have only so many players
    URL.revokeObjectURL(src);
  });
}

/** A word on several channels is one detection, whose `channels` start with the first to fire. */
export async function hearEveryChannel(sound, threshold, signal, onProgress) {
  const [all, merged] = [[...Array(sound.numberOfChannels).keys()], []];
  const options = { threshold, channels: all.length, echoes: true };
  for (const detection of await hearChannels(sound, all, options, signal, onProgress)) {
    const channels = channelsFrom(detection.channel, sound);
    const told = merged.findLast(({ model }) => model === detection.model);
    if (!detection.isEcho) merged.push({ ...detection, channels });
    else if (told.word === detection.word) told.channels = [...new Set([...told.channels, ...channels])];
  }
  return merged;
}

/** Hears the channel `first`, or the pair that starts there. */
export function hear(sound, first, options, signal) {
  return hearChannels(sound, channelsFrom(first, sound), options, signal);
}

/** In slices, so that the page does not freeze. */
async function hearChannels(sound, numbers, options, signal, onProgress) {
  const detector = await Detector.create(options);
  const channels = numbers.map((channel) => sound.getChannelData(channel));
  const detections = [];
  for (let start = 0, began = performance.now(); start < sound.length; start += SAMPLE_RATE) {
    signal.throwIfAborted();
    detections.push(...detector.process(channels.map((samples) => samples.subarray(start, start + SAMPLE_RATE))));
    if (performance.now() - began < SLICE_MS) continue;
    onProgress?.(start / sound.length);
    await nextTask();
    began = performance.now();
  }
  signal.throwIfAborted();
  return [...detections, ...detector.flush()];
}

function channelsFrom(first, sound) {
  return [first, first + 1].slice(0, Math.min(microphones, sound.numberOfChannels - first));
}

/** A timer would do, but in a hidden tab it waits for a second. */
function nextTask() {
  return new Promise((resume) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resume(port1.close());
    port2.postMessage(null);
  });
}
