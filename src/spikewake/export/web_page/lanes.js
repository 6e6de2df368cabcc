// What each lane of the scope paints. A view holds the model, its frames and steps in sight, and `x`, which places a time.
import { firingScore } from "settings";

const [DARKEST_Q8, BRIGHTEST_Q8] = [3400, 9400]; // from under a quiet room's hiss to loud speech: 70 dB
const RAMP = [[8, 11, 18], [40, 22, 84], [120, 36, 128], [205, 68, 110], [250, 145, 90], [253, 245, 190]];
const RGBA = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(place));
  return [...below.map((value, n) => value + (above[n] - value) * (place % 1)), 255];
});
const COLOURS = new Uint32Array(new Uint8Array(RGBA.flat()).buffer);
const sheet = document.createElement("canvas").getContext("2d");

export function paintSpectrogram(pen, { model, frames, x, height }) {
  if (!frames.length) return;
  const [columns, bands] = [frames.length, frames[0].levels.length];
  const image = new ImageData(columns, bands);
  const pixels = new Uint32Array(image.data.buffer);
  frames.forEach(({ levels }, column) => {
    for (let band = 0; band < bands; band++) {
      const shade = Math.floor((256 * (levels[band] - DARKEST_Q8)) / (BRIGHTEST_Q8 - DARKEST_Q8));
      pixels[(bands - 1 - band) * columns + column] = COLOURS[Math.max(0, Math.min(shade, 255))];
    }
  });
  Object.assign(sheet.canvas, { width: columns, height: bands });
  sheet.putImageData(image, 0, 0);
  const left = x(frames[0].time - model.frameSeconds);
  pen.drawImage(sheet.canvas, left, 0, x(frames.at(-1).time) - left, height);
}

/** Writes each dot's opacity into the pixels, since a rectangle for each spike would cost several times as much. */
export function paintSpikes(pen, view, stage) {
  const { width, height } = pen.canvas;
  const image = new ImageData(width, height);
  const opacity = image.data.subarray(3);
  const rowHeight = height / view.model.stages[stage].width;
  const dotWidth = Math.max(Math.round(0.6 * view.stepWidth * devicePixelRatio), 1);
  const dotHeight = Math.max(Math.floor(rowHeight), 1);
  const ink = 400 * rowHeight; // neurons that share a row of pixels add up
  for (const { time, stages } of view.steps) {
    const right = Math.round(view.x(time) * devicePixelRatio);
    const [left, spikes] = [Math.max(right - dotWidth, 0), stages[stage]];
    for (let neuron = 0; neuron < spikes.length; neuron++) {
      if (!spikes[neuron]) continue;
      const top = Math.floor((spikes.length - 1 - neuron) * rowHeight);
      for (let row = top; row < top + dotHeight; row++) {
        for (let column = left; column < right; column++) opacity[4 * (row * width + column)] += ink;
      }
    }
  }
  pen.putImageData(image, 0, 0);
  pen.globalCompositeOperation = "source-in";
  pen.fillRect(0, 0, view.width, view.height);
}

export function paintScore(pen, view) {
  const { steps, x, width, height } = view;
  const y = (score) => 2 + (1 - score) * (height - 4);
  paintArea(pen, view, (step) => y(step.score));
  for (const { time, word } of steps.flatMap((step) => step.detections)) {
    pen.fillRect(x(time) - 0.5, 0, 1, height);
    pen.textAlign = "right";
    pen.fillText(word, x(time - 0.15) - 6, 4, width / 3);
  }
  pen.globalAlpha = 0.45;
  for (let left = 0, next = 0; left < width; left += 8) {
    while (next < steps.length && x(steps[next].time) < left) next++;
    pen.fillRect(left, y(firingScore(view.model, (steps[next] ?? view).threshold)), 4, 1);
  }
}

export function paintOperations(pen, view) {
  const peak = Math.max(1, ...view.steps.map((step) => step.operations));
  paintArea(pen, view, (step) => 2 + (1 - step.operations / peak) * (view.height - 3));
}

export function paintTime(pen, { start, end, x, width }) {
  for (let second = Math.max(Math.ceil(start), 0); second <= end; second++) {
    const label = clockText(second, 0);
    const half = pen.measureText(label).width / 2;
    pen.fillRect(x(second), 0, 1, 4);
    pen.fillText(label, Math.max(0, Math.min(x(second) - half, width - 2 * half)), 6);
  }
}

export function shadeSleep(pen, { steps, x, height, stepWidth }, label) {
  let left;
  steps.forEach(({ time, asleep }, index) => {
    if (!asleep) return;
    if (!steps[index - 1]?.asleep) left = x(time) - stepWidth;
    if (steps[index + 1]?.asleep) return;
    const width = x(time) - left;
    pen.fillStyle = "#a5b4fc2b";
    pen.fillRect(left, 0, width, height);
    pen.fillStyle = "#c7d2fe";
    if (pen.measureText(label).width + 12 < width) pen.fillText(label, left + 6, 6);
  });
}

/** Such as 1:02.5 */
export function clockText(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = rounded % 60;
  return `${Math.floor(rounded / 60)}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}

function paintArea(pen, { steps, x, height }, y) {
  if (!steps.length) return;
  pen.beginPath();
  for (const step of steps) pen.lineTo(x(step.time), y(step));
  pen.stroke();
  pen.lineTo(x(steps.at(-1).time), height);
  pen.lineTo(x(steps[0].time), height);
  pen.globalAlpha = 0.2;
  pen.fill();
  pen.globalAlpha = 1;
}
