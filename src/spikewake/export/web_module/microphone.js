// A detector on the microphone.
import { Detector, microphones } from "detector";

// The models learned from raw sound, and follow the noise floor themselves.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const FAULTS = {
  NotAllowedError: "The microphone was refused. Allow it for this page in the browser's site settings, and try again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};
// Waking the audio threads, and a message from them, cost more than hearing does. So sound comes this much at a time.
const BATCH_SECONDS = 0.05;
// Runs on the browser's audio thread.
const CAPTURE = `registerProcessor("capture", class extends AudioWorkletProcessor {
  held = 0;
  process([channels]) {
    if (!channels.length) return true;
    this.batch ??= channels.map(({ length }) => {
      return new Float32Array(length * Math.ceil((${BATCH_SECONDS} * sampleRate) / length));
    });
    channels.forEach((block, n) => this.batch[n].set(block, this.held));
    this.held = (this.held + channels[0].length) % this.batch[0].length;
    if (!this.held) this.port.postMessage(this.batch);
    return true;
  }
});`;

export async function listen(onDetection, { threshold, observer, signal, audio } = {}) {
  const media = await ask({ ...RAW, channelCount: microphones, ...audio });
  const [track] = media.getAudioTracks();
  // Only now, since opening a headset's microphone can change the device's rate.
  const context = new AudioContext({ latencyHint: BATCH_SECONDS });
  const release = () => {
    track.stop();
    context.close();
  };
  try {
    const detector = await Detector.create({ threshold, observer, sampleRate: context.sampleRate });
    await context.audioWorklet.addModule(`data:text/javascript,${encodeURIComponent(CAPTURE)}`);
    signal?.throwIfAborted();
    const node = new AudioWorkletNode(context, "capture", { channelCount: microphones, channelCountMode: "explicit" });
    node.port.onmessage = ({ data }) => detector.process(data).forEach((detection) => onDetection(detection));
    // The node's output is silence. A browser may skip a node that leads nowhere.
    context.createMediaStreamSource(media).connect(node).connect(context.destination);
    let stop;
    const ended = new Promise((resolve, reject) => {
      stop = () => resolve();
      signal?.addEventListener("abort", stop);
      track.addEventListener("ended", () => reject(new Error("The microphone was unplugged or turned off.")));
    }).finally(() => {
      node.port.onmessage = null;
      release();
    });
    return { detector, track, ended, stop };
  } catch (fault) {
    release();
    throw fault;
  }
}

async function ask(audio) {
  if (!isSecureContext) throw new Error("The microphone needs a page from HTTPS, localhost or the disk.");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (cause) {
    throw new Error(FAULTS[cause.name] ?? `The microphone cannot be opened: ${cause.message || cause.name}`, { cause });
  }
}
