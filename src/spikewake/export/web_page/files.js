// Hears dropped files, and plays and charts one channel of one of them.
import * as display from "display";
import { byId, element } from "elements";
import { flawsOf } from "flaws";
import { Group, showOnTop, showPlaying, wordText } from "heard";
import { clockText } from "lanes";
import { decode, hear, hearEveryChannel } from "recording";
import { chartedModel, chartModel, chosenThreshold } from "settings";
import { Trace } from "trace";

const [LEAD_SECONDS, TAIL_SECONDS] = [1.5, 0.5]; // that are played before a detection, and after it
const player = byId("player");
const groups = new WeakMap(); // by file
let opened; // { file, sound, channel, trace }: what the player and the charts hold
let playing; // { button, until }

/**
 * Returns the `best` result to show, and the parts of a `summary`. A file that was heard before loses its old group.
 * `onPlay` gets a file with its threshold, one of its detections and its button.
 */
export async function hearFiles(files, onPlay, signal) {
  signal.throwIfAborted();
  const results = [];
  let best;
  for (const file of files) {
    groups.get(file)?.element.remove();
    groups.set(file, new Group(file.name, chosenThreshold()));
  }
  const waiting = files.map((file) => groups.get(file));
  showOnTop(waiting);
  signal.addEventListener("abort", () => waiting.forEach((group) => group.summarise("stopped")));
  for (const file of files) {
    const [group] = waiting;
    try {
      const result = await hearFile(file, group, onPlay, signal);
      if (!best || (!best.detections.length && result.detections.length)) best = result;
      results.push({ count: result.detections.length, flaws: result.flaws });
    } catch (fault) {
      signal.throwIfAborted();
      group.warn(fault.message);
      display.complain(element("bdi", {}, file.name), ": ", fault.message);
    }
    waiting.shift();
  }
  if (!best) return { summary: [] };
  const [first] = best.detections;
  const total = results.reduce((sum, { count }) => sum + count, 0);
  const subject = files.length > 1 ? `${results.length} of ${files.length} files` : element("bdi", {}, best.file.name);
  const heard = first ? [total > 1 ? ", first “" : ", “", wordText(first), `” at ${clockText(first.time, 0)}`] : [];
  const flawed = results.filter(({ flaws }) => flaws.length).length;
  const warning = files.length > 1 ? `The list has a warning for ${flawed} of them.` : best.flaws.join(" ");
  return { best, summary: [subject, `: ${countText(total)}`, ...heard, flawed ? `. ${warning}` : "."] };
}

async function hearFile(file, group, onPlay, signal) {
  if (file.fault) throw new Error(file.fault); // it stands for a folder that gave no files
  const { threshold } = group;
  const progress = (share) => group.summarise(`listening, ${Math.round(100 * share)}%`);
  display.say("Reading ", element("bdi", {}, file.name), "…");
  const { sound, expectedSeconds } = await decode(file);
  const flaws = await flawsOf(file, sound, expectedSeconds);
  const detections = await hearEveryChannel(sound, threshold, signal, progress);
  group.summarise(countText(detections.length));
  for (const flaw of flaws) group.warn(flaw);
  group.addAll(detections, sound.numberOfChannels, onPlay.bind(null, { file, threshold }));
  return { file, threshold, sound, detections, flaws };
}

/** Opens a result at its first detection. */
export async function cue(result, signal) {
  const [first] = result.detections;
  await open(result, first, signal);
  player.currentTime = first?.time ?? 0;
}

/** Plays the word, and stops after it. */
export async function play(result, detection, button, signal) {
  await open(result, detection, signal);
  display.say("The charts show ", element("bdi", {}, result.file.name), ".");
  player.currentTime = Math.max(0, detection.time - LEAD_SECONDS);
  playing = { button, until: detection.time + TAIL_SECONDS };
  showPlaying(button, true);
  await player.play();
}

export function isPlaying(button) {
  return playing?.button === button;
}

export function stopPlaying() {
  player.pause();
  if (playing) showPlaying(playing.button, false);
  playing = null;
}

export function closeFile() {
  stopPlaying();
  [opened, player.hidden] = [null, true];
}

export function isOpen() {
  return Boolean(opened);
}

/** Draws the open file again, for another model. */
export async function rechart(signal) {
  await chart(opened.file, opened.sound, opened.channel, opened.trace.threshold, signal);
}

/** Only the open file is kept, since ten minutes take 40 MB a channel. */
async function open({ file, threshold, sound }, detection, signal) {
  const channel = detection?.channels[0] ?? 0;
  if (detection) chartModel(detection.model);
  if (opened?.file === file && opened.channel === channel && opened.trace.model === chartedModel()) return;
  await chart(file, sound ?? (opened?.file === file ? opened : await decode(file)).sound, channel, threshold, signal);
}

async function chart(file, sound, channel, threshold, signal) {
  const trace = new Trace(chartedModel(), threshold);
  await hear(sound, channel, { threshold, observer: trace }, signal);
  if (opened?.file !== file) {
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(file);
  }
  [opened, player.hidden] = [{ file, sound, channel, trace }, false];
  follow();
}

let frame;
function follow() {
  cancelAnimationFrame(frame);
  if (!opened) return;
  display.showAt(opened.trace, player.currentTime);
  if (!player.paused) frame = requestAnimationFrame(follow);
}

function countText(count) {
  return `${count || "no"} detection${count === 1 ? "" : "s"}`;
}

for (const event of ["play", "seeking"]) player.addEventListener(event, follow);
player.addEventListener("timeupdate", () => player.currentTime >= playing?.until && stopPlaying());
player.addEventListener("pause", () => player.paused && stopPlaying());
