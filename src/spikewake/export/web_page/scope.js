// Lanes that share one time axis: the spectrogram, each stage's spikes, the score and the operations.
import { element } from "elements";
import * as lanes from "lanes";
import { between } from "runtime";
import settings from "settings";

export const SPAN_SECONDS = 6;

const LANES = [
  { kind: "spectrogram", name: "Spectrogram", note: "low to high pitch", paint: lanes.paintSpectrogram },
  ...settings.stages.map(({ name, width }, stage) => ({
    kind: "spikes",
    name,
    note: `${width} neuron${width === 1 ? "" : "s"}`,
    paint: (pen, view) => lanes.paintSpikes(pen, view, stage),
  })),
  { kind: "score", name: "Score", note: `fires at ${settings.threshold.toFixed(2)}`, paint: lanes.paintScore },
  { kind: "operations", name: "Operations", note: "in each step", paint: lanes.paintOperations },
  { kind: "time", paint: lanes.paintTime },
];

export class Scope {
  #lanes = [];

  constructor(container) {
    for (const lane of LANES) {
      const about = lane.name ? `Chart of the ${lane.kind} over time` : "Time axis";
      const canvas = element("canvas", { class: lane.kind, role: "img", "aria-label": about });
      const label = lane.name ? [element("bdi", {}, lane.name), element("small", {}, lane.note)] : [];
      container.append(element("p", {}, ...label), canvas);
      this.#lanes.push({ ...lane, canvas });
    }
  }

  /** Shows `stream` from `start` to `end`, with a line at the time `cursor` if there is one. */
  draw(stream, start, end, cursor) {
    const [frames, steps] = [stream.frames, stream.steps].map((items) => between(items, start, end));
    for (const { kind, canvas, paint } of this.#lanes) {
      const { clientWidth: width, clientHeight: height } = canvas;
      const x = (time) => ((time - start) / (end - start)) * width;
      const view = { frames, steps, start, end, x, width, height, stepWidth: x(start + settings.stepSeconds) };
      const pen = cleanPen(canvas, width, height);
      paint(pen, view);
      if (kind === "time") continue;
      pen.globalAlpha = 1;
      lanes.shadeSleep(pen, view);
      pen.fillStyle = "#ffffffb0";
      if (cursor !== undefined) pen.fillRect(x(cursor) - 0.5, 0, 1, height);
    }
  }
}

function cleanPen(canvas, width, height) {
  // Setting a canvas's size clears it.
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const { color } = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const text = { font: "12px system-ui, sans-serif", textBaseline: "top" };
  return Object.assign(pen, text, { fillStyle: color, strokeStyle: color, lineWidth: 1.5, lineJoin: "round" });
}
