// Runs on the browser's audio thread, and hands each block of samples to the page.

class Capture extends AudioWorkletProcessor {
  process([channels]) {
    if (channels.length) this.port.postMessage(channels);
    return true;
  }
}

registerProcessor("capture", Capture);
