// Wake words in a stream of samples, by the C runtime as WebAssembly. extension/wasm.c is the other side.
import packed from "packed";
import { CHUNK_SAMPLES, Resampler } from "resampler";

const SAMPLE_RATE = 16000;
const MAX_CHANNELS = 64;
const NOT_LOADED = "A model in this module cannot be loaded. Export it again.";

export const models = packed.models;
export const microphones = packed.microphones;
export const words = numberedWords();
const pieces = packed.pieces.map(fromBase64);
export const files = packed.files.map(piecesOf);
let compiled;

export class Detector {
  #runtime;
  #input;
  #sampleRate;
  #channels;
  #observer;
  #resampler;
  #consumed;
  #work;
  #spikes = [];
  #detections = [];
  #stepped = 0; // of those, how many the observer has seen

  static async create({ threshold = null, sampleRate = SAMPLE_RATE, channels = microphones, echoes, observer } = {}) {
    if (!(Number.isInteger(sampleRate) && sampleRate >= 1000 && sampleRate <= 768000)) {
      throw new RangeError(`The sample rate must be a whole number from 1000 to 768000, not ${sampleRate}.`);
    }
    if (!(Number.isInteger(channels) && channels >= 1 && channels <= MAX_CHANNELS)) {
      throw new RangeError(`The channels must be a whole number from 1 to ${MAX_CHANNELS}, not ${channels}.`);
    }
    if (observer && channels !== microphones) throw new RangeError(`An observer sees ${microphones} channel(s).`);
    if (observer && !models.includes(observer.model)) throw new RangeError("The observer's model must be in `models`.");
    const detector = new Detector();
    await detector.#start(sampleRate, channels, echoes, observer);
    detector.setThreshold(threshold);
    return detector;
  }

  get scores() {
    return words.map(({ model, word }, number) => ({ word, model: model.name, score: this.#score(number) }));
  }

  setThreshold(threshold, word) {
    for (const number of numbersOf(word)) {
      const score = scoreFor(threshold, words[number].model);
      const logOddsQ8 = Math.round(256 * Math.log(score / (1 - score)));
      this.#runtime.set_threshold(number, Math.max(-32767, Math.min(logOddsQ8, 32767)));
    }
  }

  enable(word, on = true) {
    for (const number of numbersOf(word)) this.#runtime.enable(number, Number(Boolean(on)));
  }

  process(samples) {
    const channels = checkedChannels(samples, this.#channels);
    this.#consumed += channels[0].length;
    for (let start = 0; start < channels[0].length; start += CHUNK_SAMPLES) {
      const chunks = channels.map((channel) => channel.subarray(start, start + CHUNK_SAMPLES));
      this.#hear(this.#resampler?.push(chunks.map(toFloats)) ?? chunks);
    }
    this.#stepped = 0;
    return this.#detections.splice(0);
  }

  flush() {
    const length = this.#consumed / this.#sampleRate;
    const detections = this.process(Array(this.#channels).fill(new Int16Array(Math.ceil(this.#sampleRate / 2))));
    this.reset();
    return detections.map((detection) => {
      const [time, start, end] = [detection.time, detection.start, detection.end].map((at) => Math.min(at, length));
      return { ...detection, time, start, end };
    });
  }

  reset() {
    this.#resampler?.reset();
    [this.#consumed, this.#work] = [0, { spikes: 0, operations: 0 }];
    this.#runtime.reset();
  }

  async #start(sampleRate, channels, echoes, observer) {
    const page = {
      on_frame: (clock, at, bands) => {
        observer.onFrame?.({ time: clock / SAMPLE_RATE, levels: this.#at(at, bands).slice() });
      },
      on_spikes: (at, width) => this.#spikes.push(new Uint8Array(this.#at(at, width))),
      on_step: (...fields) => this.#endStep(...fields),
      on_detection: (...fields) => this.#detections.push(detectionOf(...fields)),
    };
    compiled ??= WebAssembly.compile(fromBase64(packed.runtime));
    this.#runtime = (await WebAssembly.instantiate(await compiled, { page })).exports;
    const { memory, reserve, add, start, show } = this.#runtime;
    for (const file of files) {
      const size = file.reduce((sum, piece) => sum + piece.length, 0);
      const at = reserve(size);
      let place = at;
      for (const piece of file) {
        new Uint8Array(memory.buffer).set(piece, place);
        place += piece.length;
      }
      if (add(at, size)) throw new Error(NOT_LOADED);
    }
    if (start(channels, Number(Boolean(echoes)))) throw new Error(NOT_LOADED);
    show(models.indexOf(observer?.model));
    if (sampleRate !== SAMPLE_RATE) this.#resampler = new Resampler(sampleRate, SAMPLE_RATE, this.#runtime);
    this.#input = reserve(2 * CHUNK_SAMPLES * channels);
    [this.#sampleRate, this.#channels, this.#observer] = [sampleRate, channels, observer];
    this.reset();
  }

  #hear(channels) {
    const [input, stride] = [this.#at(this.#input, CHUNK_SAMPLES * this.#channels), this.#channels];
    for (let start = 0; start < channels[0].length; start += CHUNK_SAMPLES) {
      const count = Math.min(CHUNK_SAMPLES, channels[0].length - start);
      channels.forEach((samples, channel) => {
        const isPcm = samples instanceof Int16Array;
        for (let n = 0; n < count; n++) {
          input[n * stride + channel] = isPcm ? samples[start + n] : toInt16(samples[start + n]);
        }
      });
      this.#runtime.hear(this.#input, count);
    }
  }

  #endStep(clock, asleep, spikes, operations) {
    const time = clock / SAMPLE_RATE;
    const scores = words.map(({ model }, number) => (model === this.#observer.model ? this.#score(number) : 0));
    const work = { spikes: spikes - this.#work.spikes, operations: operations - this.#work.operations };
    const [detections, stages] = [this.#detections.slice(this.#stepped), this.#spikes.splice(0)];
    [this.#work, this.#stepped] = [{ spikes, operations }, this.#detections.length];
    this.#observer.onStep?.({ time, score: Math.max(...scores), asleep: Boolean(asleep), detections, stages, ...work });
  }

  #score(number) {
    return scoreOf(this.#runtime.word_score(number));
  }

  #at(address, count) {
    return new Int16Array(this.#runtime.memory.buffer, address, count);
  }
}

/** As the runtime numbers them: through all the models, in order. */
export function numberedWords() {
  return models.flatMap((model) => model.words.map((word, n) => ({ model, word, language: model.languages[n] })));
}

export function piecesOf(file) {
  return file.map((number) => pieces[number]);
}

function scoreOf(scoreQ8) {
  return 1 / (1 + Math.exp(-scoreQ8 / 256));
}

function detectionOf(number, scoreQ8, channel, isEcho, ...clocks) {
  const { word, language, model } = words[number];
  const [time, start, end] = clocks.map((clock) => clock / SAMPLE_RATE);
  const found = { word, language, model: model.name, score: scoreOf(scoreQ8), time, start, end, channel };
  return isEcho ? { ...found, isEcho: true } : found;
}

function numbersOf(word) {
  const isMeant = (number) => word === undefined || words[number].word.normalize() === String(word).normalize();
  const numbers = [...words.keys()].filter(isMeant);
  if (numbers.length) return numbers;
  throw new RangeError(`No model knows “${word}”. The words are: ${words.map((each) => each.word).join(", ")}.`);
}

function scoreFor(threshold, model) {
  if (threshold === null) return model.threshold;
  if (Object.hasOwn(model.sensitivities, threshold)) return model.sensitivities[threshold].threshold;
  if (typeof threshold === "number" && threshold > 0 && threshold < 1) return threshold;
  throw new RangeError(`The threshold must be low, medium, high or a score between 0 and 1, not ${threshold}.`);
}

/** An array for each channel. A lone one serves for both of two microphones. */
function checkedChannels(samples, count) {
  const channels = Array.isArray(samples) ? samples : [samples];
  const isSound = (channel) => channel instanceof Float32Array || channel instanceof Int16Array;
  if (!channels.length || !channels.every(isSound)) throw new TypeError("Samples are a Float32Array or an Int16Array.");
  if (channels.length !== count && (channels.length > 1 || count !== microphones)) {
    throw new RangeError(`This detector hears ${count} channel(s). Create one with \`channels: ${channels.length}\`.`);
  }
  if (channels.some(({ length }) => length !== channels[0].length)) {
    throw new RangeError("The channels differ in length.");
  }
  return Array.from({ length: count }, (_, n) => channels[n] ?? channels[0]);
}

function toFloats(samples) {
  return samples instanceof Int16Array ? Float32Array.from(samples, (sample) => sample / 32768) : samples;
}

/** Undoes exactly what Chromium does to the samples of a 16-bit file. */
function toInt16(sample) {
  return Math.max(-32768, Math.min(Math.round(sample * (sample > 0 ? 32767 : 32768)), 32767));
}

export function fromBase64(text) {
  const bytes = atob(text);
  return new Uint8Array(bytes.length).map((_, n) => bytes.charCodeAt(n));
}
