// The microphone as blocks of 16 kHz samples.
import { Resampler } from "resampler";
import settings from "settings";

// The models learned from raw sound, and follow the noise floor themselves.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const FAULTS = {
  NotAllowedError: "The microphone was refused. Allow it for this page in the browser's site settings, and try again.",
  NotFoundError: "No microphone was found. Plug one in, or open a file.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

/**
 * Calls `onStart` with the device's number of channels, and then `onSamples` with an array for each of the model's
 * microphones. Returns when `signal` aborts, and throws if the microphone is refused or lost.
 */
export async function capture(signal, onStart, onSamples) {
  const media = await ask();
  const [track] = media.getAudioTracks();
  const context = new AudioContext(); // only now, since opening a headset's microphone can change the device's rate
  try {
    await context.audioWorklet.addModule(import.meta.resolve("capture"));
    if (signal.aborted) return;
    connect(context, media, (channels) => signal.aborted || onSamples(channels));
    onStart(track.getSettings().channelCount);
    await new Promise((resolve, reject) => {
      signal.addEventListener("abort", resolve);
      track.addEventListener("ended", () => reject(new Error("The microphone was unplugged or turned off.")));
    });
  } finally {
    track.stop();
    context.close();
  }
}

async function ask() {
  if (!isSecureContext) throw new Error("The microphone needs a page from HTTPS, localhost or the disk. Files work.");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { ...RAW, channelCount: settings.microphones } });
  } catch (fault) {
    throw new Error(FAULTS[fault.name] ?? `The microphone cannot be opened: ${fault.message}`);
  }
}

function connect(context, media, onSamples) {
  const channelCount = settings.microphones;
  const node = new AudioWorkletNode(context, "capture", { channelCount, channelCountMode: "explicit" });
  const resamplers = Array.from({ length: channelCount }, () => new Resampler(context.sampleRate, settings.sampleRate));
  node.port.onmessage = ({ data }) => onSamples(data.map((samples, channel) => resamplers[channel].push(samples)));
  // The node's output is silence. A browser may skip a node that leads nowhere.
  context.createMediaStreamSource(media).connect(node).connect(context.destination);
}
