// A record of all that one model does in a stream, for the scope to draw.

export class Trace {
  frames = [];
  steps = [];
  onFrame = (frame) => this.frames.push(frame);
  onStep = (step) => this.steps.push({ ...step, threshold: this.threshold });

  /** It serves as a detector's `observer`. Keep `threshold` as the detector has it: each step records its own. */
  constructor(model, threshold = null) {
    [this.model, this.threshold] = [model, threshold];
  }

  get end() {
    return this.steps.at(-1)?.time ?? 0;
  }

  forgetBefore(time) {
    for (const items of [this.frames, this.steps]) items.splice(0, countUpTo(items, time));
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
