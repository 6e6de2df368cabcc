/** High hears more and errs more. */
export type Sensitivity = "low" | "medium" | "high";

/** A sensitivity, a score strictly between 0 and 1, or null for the one that was exported. */
export type Threshold = Sensitivity | number | null;

/** Floats from -1 to 1, or 16-bit samples. */
export type Samples = Float32Array | Int16Array;

export interface Model {
  /** The shipped model's name, or its file's name without the suffix. */
  readonly name: string;
  readonly words: readonly string[];
  /** Each word's language, as a tag such as `en`. */
  readonly languages: readonly string[];
  /** The score that fires unless a detector sets another. */
  readonly threshold: number;
  /** Each one's score, and the rate in speech for which it was set, if the model states one. */
  readonly sensitivities: Readonly<Record<Sensitivity, { threshold: number; falseAcceptsPerHour: number | null }>>;
  /** The sources of its training audio, with their licences. */
  readonly credits: readonly string[];
  readonly parameters: number;
  /** From one frame of features to the next, and from one score to the next. */
  readonly frameSeconds: number;
  readonly stepSeconds: number;
  /** What `Step.stages` holds. */
  readonly stages: readonly { role: "input" | "layer" | "branch"; name: string; width: number }[];
}

export interface Detection {
  word: string;
  language: string;
  /** The model's name. */
  model: string;
  /** The score that reached the threshold, from 0 to 1. It may go on rising afterwards. */
  score: number;
  /** The seconds of audio that were heard when it fired, which is shortly after the word's end. */
  time: number;
  /** Where the word began and ended, on the same clock. */
  start: number;
  end: number;
  /** The one that heard it first, from 0. With two microphones, the first of a pair. */
  channel: number;
  /** Only with `echoes`: another channel has just told this word. */
  isEcho?: true;
}

export interface Frame {
  time: number;
  /** The log-mel features, in 256ths of a doubling of power. */
  levels: Int16Array;
}

export interface Step {
  time: number;
  /** Of the model's likeliest word, which fires when this reaches its threshold. */
  score: number;
  asleep: boolean;
  detections: Detection[];
  /** The spikes of each of the model's stages. One that rests is empty. */
  stages: Uint8Array[];
  /** Of all the models, in this step. */
  spikes: number;
  operations: number;
}

/** Sees inside one model, to draw it. That costs several times as much as detection alone. */
export interface Observer {
  /** One of `models`. */
  model: Model;
  onFrame?(frame: Frame): void;
  onStep?(step: Step): void;
}

export interface DetectorOptions {
  threshold?: Threshold;
  /** Of the samples that you give, in Hz. The default is 16000. */
  sampleRate?: number;
  /** From 1 to 64; by default `microphones`. Each is listened to, and a word on several is told once. */
  channels?: number;
  /** Also tells of a word on each further channel that hears it. */
  echoes?: boolean;
  /** Only with the default `channels`. */
  observer?: Observer;
}

export interface ListenOptions extends Omit<DetectorOptions, "sampleRate" | "channels" | "echoes"> {
  /** Stops it, also while the browser still asks for the microphone. */
  signal?: AbortSignal;
  /** Such as a `deviceId`. Echo cancellation, noise suppression and gain control are off unless they are set here. */
  audio?: MediaTrackConstraints;
}

export interface Listening {
  detector: Detector;
  track: MediaStreamTrack;
  /** Resolves after `stop`, and rejects if the microphone is lost. */
  ended: Promise<void>;
  /** Releases the microphone. */
  stop(): void;
}

/** The models in this module. A detector listens for the words of them all. */
export const models: readonly Model[];

/** How many channels the models hear together. */
export const microphones: 1 | 2;

/** Listens for the words in one stream of audio. It also runs in a worker and in Node.js. */
export class Detector {
  private constructor();
  static create(options?: DetectorOptions): Promise<Detector>;
  /** Each word's latest score. It is 0 while another word of its model is likelier. */
  readonly scores: { word: string; model: string; score: number }[];
  /** Takes the next chunk, of any size. For several channels, give a list of them. */
  process(samples: Samples | Samples[]): Detection[];
  /** Ends the stream with half a second of silence, so that a word at its very end is heard, then resets. */
  flush(): Detection[];
  /** Forgets all audio and restarts the clock. */
  reset(): void;
  /** For one word, or else for all. */
  setThreshold(threshold: Threshold, word?: string): void;
  /** A word that is off never fires. */
  enable(word: string, on?: boolean): void;
}

/** Opens the microphone, or rejects with a message for the visitor. Call it from a click, as browsers require. */
export function listen(onDetection: (detection: Detection) => void, options?: ListenOptions): Promise<Listening>;
