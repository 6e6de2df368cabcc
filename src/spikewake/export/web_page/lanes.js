// What each lane of the scope paints. A view holds the frames and steps in sight, and `x`, which places a time.
import settings from "settings";

const [DARKEST_Q8, BRIGHTEST_Q8] = [3400, 9400]; // from under a quiet room's hiss to loud speech: 70 dB
const RAMP = [[8, 11, 18], [40, 22, 84], [120, 36, 128], [205, 68, 110], [250, 145, 90], [253, 245, 190]];
const COLOURS = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(place));
  return [...below.map((value, n) => value + (above[n] - value) * (place % 1)), 255];
});
const sheet = document.createElement("canvas").getContext("2d");

export function paintSpectrogram(pen, { frames, x, height }) {
  if (!frames.length) return;
  const bands = frames[0].levels.length;
  const image = new ImageData(frames.length, bands);
  frames.forEach(({ levels }, column) => {
    levels.forEach((level, band) => {
      const shade = Math.floor((256 * (level - DARKEST_Q8)) / (BRIGHTEST_Q8 - DARKEST_Q8));
      image.data.set(COLOURS[Math.max(0, Math.min(shade, 255))], 4 * ((bands - 1 - band) * frames.length + column));
    });
  });
  Object.assign(sheet.canvas, { width: image.width, height: image.height });
  sheet.putImageData(image, 0, 0);
  const left = x(frames[0].time - settings.frameSeconds);
  pen.drawImage(sheet.canvas, left, 0, x(frames.at(-1).time) - left, height);
}

export function paintSpikes(pen, { steps, x, height, stepWidth }, stage) {
  const rowHeight = height / settings.stages[stage].width;
  const snap = (length) => Math.floor(length * devicePixelRatio) / devicePixelRatio;
  const [dotWidth, dotHeight] = [Math.max(0.6 * stepWidth, 1), Math.max(snap(rowHeight), 1 / devicePixelRatio)];
  pen.globalAlpha = Math.min((1.6 * rowHeight) / dotHeight, 1); // neurons that share a row of pixels add up
  for (const { time, stages } of steps) {
    const left = x(time) - (stepWidth + dotWidth) / 2;
    stages[stage].forEach((spike, neuron) => {
      if (spike) pen.fillRect(left, snap(height - (neuron + 1) * rowHeight), dotWidth, dotHeight);
    });
  }
}

export function paintScore(pen, view) {
  const { steps, x, width, height } = view;
  const y = (score) => 2 + (1 - score) * (height - 4);
  paintArea(pen, view, (step) => y(step.score));
  for (const { time, word } of steps.filter((step) => step.fired)) {
    pen.fillRect(x(time) - 0.5, 0, 1, height);
    pen.textAlign = "right";
    pen.fillText(settings.words[word], x(time - 0.15) - 6, 4, width / 3);
  }
  pen.globalAlpha = 0.45;
  for (let left = 0; left < width; left += 8) pen.fillRect(left, y(settings.threshold), 4, 1);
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

export function shadeSleep(pen, { steps, x, height, stepWidth }) {
  pen.beginPath(); // one path, so that neighbours leave no seam
  for (const step of steps) if (step.asleep) pen.rect(x(step.time) - stepWidth, 0, stepWidth, height);
  pen.fillStyle = "#a5b4fc2b";
  pen.fill();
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
