// Streams of samples at another rate, by a windowed sinc. Not every browser converts a microphone's rate itself.

const REACH = 24; // zero crossings on each side
const PHASES = 512; // places between two input samples that have a filter of their own
export const CHUNK_SAMPLES = 4096; // the most in one push

export class Resampler {
  #from;
  #to;
  #scale;
  #reach;
  #runtime;
  #filters; // the address of the first phase's. Each is made when it is first needed
  #isMade = new Uint8Array(PHASES + 1);
  #input; // the address of what a channel holds, followed by its new samples
  #held;
  #position; // of the next output in what is held, times #to: a whole number, so that it never drifts

  /** The sums are taken by `runtime`, the exports of extension/wasm.c, and in its memory. */
  constructor(from, to, runtime) {
    [this.#from, this.#to, this.#scale, this.#runtime] = [from, to, Math.min(to / from, 1), runtime];
    this.#reach = 4 * Math.floor(REACH / this.#scale / 4); // for `dot`
    this.#filters = runtime.reserve(4 * (PHASES + 1) * 2 * this.#reach);
    this.#input = runtime.reserve(4 * (2 * this.#reach + CHUNK_SAMPLES));
    this.reset();
  }

  reset() {
    [this.#held, this.#position] = [[], this.#reach * this.#to];
  }

  /** Takes and gives an array for each channel. How the input is cut does not change the output. */
  push(channels) {
    const [from, to, reach] = [this.#from, this.#to, this.#reach];
    const length = (this.#held[0]?.length ?? reach) + channels[0].length;
    const count = Math.max(0, Math.ceil(((length - reach) * to - this.#position) / from));
    const spent = Math.floor((this.#position + count * from) / to) - reach;
    const input = this.#floats(this.#input, length);
    const outputs = channels.map((samples, channel) => {
      input.set(this.#held[channel] ?? new Float32Array(reach));
      input.set(samples, length - samples.length);
      this.#held[channel] = input.slice(spent);
      return this.#filtered(count);
    });
    this.#position += count * from - spent * to;
    return outputs;
  }

  #filtered(count) {
    const [from, to, taps, { dot }] = [this.#from, this.#to, 2 * this.#reach, this.#runtime];
    const output = new Float32Array(count);
    for (let n = 0, position = this.#position; n < count; n++, position += from) {
      const index = Math.floor(position / to);
      const phase = Math.round(((position - index * to) * PHASES) / to);
      const filter = this.#filters + 4 * phase * taps;
      if (!this.#isMade[phase]) this.#make(filter, phase);
      output[n] = dot(filter, this.#input + 4 * (index + 1 - this.#reach), taps);
    }
    return output;
  }

  #make(filter, phase) {
    const taps = this.#floats(filter, 2 * this.#reach);
    for (const tap of taps.keys()) {
      const angle = Math.PI * this.#scale * (tap + 1 - this.#reach - phase / PHASES);
      const blackman = 0.42 + 0.5 * Math.cos(angle / REACH) + 0.08 * Math.cos((2 * angle) / REACH);
      taps[tap] = this.#scale * (angle ? (blackman * Math.sin(angle)) / angle : 1);
    }
    this.#isMade[phase] = 1;
  }

  #floats(address, count) {
    return new Float32Array(this.#runtime.memory.buffer, address, count);
  }
}
