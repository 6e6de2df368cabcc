// Lanes that share one time axis: the spectrogram, each stage's spikes, the score and the operations.
import { element } from "elements";
import * as lanes from "lanes";
import { firingScore } from "settings";
import { between } from "trace";

export const SPAN_SECONDS = 6;

const lanesOf = (model) => [
  { kind: "spectrogram", name: "Spectrogram", note: "low to high pitch", paint: lanes.paintSpectrogram },
  ...model.stages.map(({ role, name, width }, stage) => ({
    kind: `${role} spikes`,
    name,
    note: `${role === "branch" ? "branch, " : ""}${width} neuron${width === 1 ? "" : "s"}`,
    paint: (pen, view) => lanes.paintSpikes(pen, view, stage),
  })),
  { kind: "score", name: "Score", note: "", paint: lanes.paintScore },
  { kind: "operations", name: "Operations", note: "in each step", paint: lanes.paintOperations },
  { kind: "time", paint: lanes.paintTime },
];

export class Scope {
  #lanes = [];
  #threshold;

  constructor(container, model) {
    this.model = model;
    container.replaceChildren();
    for (const lane of lanesOf(model)) {
      const about = lane.name ? `Chart of the ${lane.kind} over time` : "Time axis";
      const canvas = element("canvas", { class: lane.kind, role: "img", "aria-label": about });
      const note = element("small", {}, lane.note);
      container.append(element("p", {}, ...(lane.name ? [element("bdi", {}, lane.name), note] : [])), canvas);
      this.#lanes.push({ ...lane, canvas, note, colour: getComputedStyle(canvas).color });
    }
  }

  /** The latest one. Each step is drawn under its own. */
  setThreshold(threshold) {
    if (threshold === this.#threshold) return;
    this.#threshold = threshold;
    const score = firingScore(this.model, threshold);
    this.#lanes.find((lane) => lane.kind === "score").note.textContent = `fires at ${score.toFixed(2)}`;
  }

  /** Shows `trace` from `start` to `end`, with a line at the time `cursor` if there is one. */
  draw(trace, start, end, cursor) {
    const [frames, steps] = [trace.frames, trace.steps].map((items) => between(items, start, end));
    const inSight = { model: this.model, threshold: this.#threshold, frames, steps, start, end };
    for (const { kind, canvas, colour, paint } of this.#lanes) {
      const { clientWidth: width, clientHeight: height } = canvas;
      if (!width) return; // the page is in a hidden frame
      const x = (time) => ((time - start) / (end - start)) * width;
      const view = { ...inSight, x, width, height, stepWidth: x(start + this.model.stepSeconds) };
      const pen = cleanPen(canvas, colour);
      pen.save();
      paint(pen, view);
      pen.restore();
      if (kind === "time") continue;
      lanes.shadeSleep(pen, view, kind === "spectrogram" ? "asleep" : "");
      pen.fillStyle = "#ffffffb0";
      if (cursor !== undefined) pen.fillRect(x(cursor) - 0.5, 0, 1, height);
    }
  }
}

function cleanPen(canvas, colour) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth + 1, canvas.clientHeight + 1);
  const text = { font: "12px system-ui, sans-serif", textBaseline: "top" };
  return Object.assign(pen, text, { fillStyle: colour, strokeStyle: colour, lineWidth: 1.5, lineJoin: "round" });
}
