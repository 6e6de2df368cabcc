// A stream of samples at another rate, by a windowed sinc. Not every browser converts a microphone's rate itself.

const REACH = 24; // zero crossings on each side
const FINENESS = 512; // entries of the table from one crossing to the next
const KERNEL = Float32Array.from({ length: REACH * FINENESS + 1 }, (_, index) => {
  const angle = (Math.PI * index) / FINENESS;
  const blackman = 0.42 + 0.5 * Math.cos(angle / REACH) + 0.08 * Math.cos((2 * angle) / REACH);
  return index ? (blackman * Math.sin(angle)) / angle : 1;
});

export class Resampler {
  #from;
  #to;
  #scale;
  #reach;
  #held;
  #position; // of the next output in #held, times #to: a whole number, so that it never drifts

  constructor(from, to) {
    [this.#from, this.#to, this.#scale] = [from, to, Math.min(to / from, 1)];
    this.#reach = Math.floor(REACH / this.#scale);
    this.#held = new Float32Array(this.#reach);
    this.#position = this.#reach * to;
  }

  /** How the input is cut does not change the output. */
  push(samples) {
    const held = new Float32Array(this.#held.length + samples.length);
    held.set(this.#held);
    held.set(samples, this.#held.length);
    const output = [];
    for (; this.#position < (held.length - this.#reach) * this.#to; this.#position += this.#from) {
      output.push(this.#interpolate(held));
    }
    const spent = Math.floor(this.#position / this.#to) - this.#reach;
    this.#held = held.subarray(spent);
    this.#position -= spent * this.#to;
    return output;
  }

  #interpolate(held) {
    const [index, fraction] = [Math.floor(this.#position / this.#to), (this.#position % this.#to) / this.#to];
    let sum = 0;
    for (let n = 1 - this.#reach; n <= this.#reach; n++) {
      sum += held[index + n] * KERNEL[Math.round(Math.abs(n - fraction) * this.#scale * FINENESS)];
    }
    return sum * this.#scale;
  }
}
