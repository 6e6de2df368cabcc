// The C runtime, and a record of all that it does. extension/wasm.c is the other side.
import settings from "settings";

const CHUNK_SAMPLES = 4096;
const decode = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
export const model = decode(settings.model);
const compiled = await WebAssembly.compile(decode(settings.runtime));

export class Stream {
  frames = []; // { time, levels }
  steps = []; // { time, scoreQ8, score, word, fired, asleep, stages, spikes, operations }
  #exports;
  #input;
  #stages = [];
  #spikes = 0;
  #operations = 0;

  static async open() {
    const stream = new Stream();
    await stream.#start();
    return stream;
  }

  get end() {
    return this.steps.at(-1)?.time ?? 0;
  }

  /** Takes floats from -1 to 1 at 16 kHz, an array for each microphone, and returns the steps that fired. */
  hear(channels) {
    const first = this.steps.length;
    const input = this.#int16s(this.#input, CHUNK_SAMPLES * channels.length);
    for (let start = 0; start < channels[0].length; start += CHUNK_SAMPLES) {
      const count = Math.min(CHUNK_SAMPLES, channels[0].length - start);
      channels.forEach((samples, channel) => {
        for (let n = 0; n < count; n++) input[n * channels.length + channel] = toInt16(samples[start + n]);
      });
      this.#exports.hear(this.#input, count);
    }
    return this.steps.slice(first).filter((step) => step.fired);
  }

  forgetBefore(time) {
    for (const items of [this.frames, this.steps]) items.splice(0, countUpTo(items, time));
  }

  async #start() {
    const page = {
      on_frame: (clock, at, bands) => {
        this.frames.push({ time: clock / settings.sampleRate, levels: this.#int16s(at, bands).slice() });
      },
      on_spikes: (at, width) => this.#stages.push(new Uint8Array(this.#int16s(at, width))),
      on_step: (...fields) => this.#endStep(...fields),
    };
    this.#exports = (await WebAssembly.instantiate(compiled, { page })).exports;
    const { memory, reserve, start } = this.#exports;
    const at = reserve(model.length);
    new Uint8Array(memory.buffer).set(model, at);
    if (start(at, model.length)) throw new Error("The model in this page cannot be loaded. Export it again.");
    this.#input = reserve(2 * CHUNK_SAMPLES * settings.microphones);
  }

  #endStep(clock, scoreQ8, word, fired, asleep, spikes, operations) {
    this.steps.push({
      time: clock / settings.sampleRate,
      scoreQ8,
      score: 1 / (1 + Math.exp(-scoreQ8 / 256)),
      word,
      fired: Boolean(fired),
      asleep: Boolean(asleep),
      stages: this.#stages.splice(0),
      spikes: spikes - this.#spikes,
      operations: operations - this.#operations,
    });
    [this.#spikes, this.#operations] = [spikes, operations];
  }

  #int16s(at, count) {
    return new Int16Array(this.#exports.memory.buffer, at, count);
  }
}

/** The frames or steps that end after `start`, and no later than `end`. */
export function between(items, start, end) {
  return items.slice(countUpTo(items, start), countUpTo(items, end));
}

function countUpTo(items, time) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].time <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Undoes exactly what Chromium does to the samples of a 16-bit file. */
function toInt16(sample) {
  return Math.max(-32768, Math.min(Math.round(sample * (sample > 0 ? 32767 : 32768)), 32767));
}
