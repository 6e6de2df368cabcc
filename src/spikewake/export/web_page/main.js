// Connects the controls, the microphone and dropped files to the module and the display.
import "bar";
import * as display from "display";
import { byId } from "elements";
import * as files from "files";
import { NARROW } from "flaws";
import { droppedFiles } from "folders";
import { clearHeard, Group, markSensitivities, wordText } from "heard";
import { clockText } from "lanes";
import { SPAN_SECONDS } from "scope";
import { chartedModel, chartModel, chosenThreshold, listModels, modelChoice, sensitivityChoice } from "settings";
import { listen, microphones } from "spikewake";
import { Trace } from "trace";

/** Work of which only one piece runs at a time. */
class Task {
  #controller = new AbortController();

  stop() {
    this.#controller.abort();
  }

  /** Ends the last piece, and runs `next` with a signal that aborts when this one is ended. */
  async run(next) {
    this.stop();
    const { signal } = (this.#controller = new AbortController());
    try {
      await next(signal);
    } catch (fault) {
      if (signal.aborted) return;
      showListening(false);
      display.say();
      display.complain(fault.message);
    }
  }
}

const INVITATION = "Start the microphone, or drop audio files anywhere on the page.";
const [listenButton, openButton, fileInput] = ["listen", "open", "file"].map(byId);
const hearing = new Task(); // of the microphone, or of a batch of files
const viewing = new Task(); // of one file, in the player and the charts
let live; // the microphone's detector and trace
let dropped; // the last files or a promise of them, until the microphone starts or the list is cleared
let hasPlayed; // since the batch began

function startHearing(next) {
  viewing.stop();
  files.closeFile();
  display.complain();
  hearing.run(next);
}

function showListening(listening) {
  live = null;
  listenButton.classList.toggle("listening", listening);
  listenButton.textContent = listening ? "Stop the microphone" : "Start the microphone";
  display.showStopped();
}

function isListening() {
  return listenButton.classList.contains("listening");
}

/** It would hear the player, and the charts show one sound at a time. Later messages say so, if it was on. */
function stopMicrophone() {
  display.beginMessagesWith(isListening() ? "The microphone is off. " : "");
  if (!isListening()) return;
  hearing.stop();
  showListening(false);
  display.say();
}

async function hearMicrophone(signal) {
  dropped = null;
  showListening(true);
  display.beginMessagesWith("");
  display.say("Waiting for the microphone…");
  const trace = new Trace(chartedModel(), chosenThreshold());
  const onStep = (step) => {
    trace.onStep(step);
    trace.forgetBefore(step.time - SPAN_SECONDS);
    display.showLive(trace);
  };
  let group;
  const onDetection = (detection) => {
    if (group?.threshold !== trace.threshold) group = new Group("Microphone", trace.threshold);
    group.addLive(detection);
    display.say("Heard “", wordText(detection), `” at ${clockText(detection.time, 0)}. Listening.`);
  };
  const { detector, track, ended } = await listen(onDetection, { observer: { ...trace, onStep }, signal });
  live = { detector, trace };
  setLiveThreshold();
  const { channelCount, sampleRate } = track.getSettings();
  const lack = " This model expects two microphones, and hears one in place of both.";
  display.say("Listening.", channelCount < microphones ? lack : "", sampleRate <= 8000 ? ` ${NARROW}` : "");
  await ended;
}

function setLiveThreshold() {
  live.detector.setThreshold((live.trace.threshold = chosenThreshold()));
}

function hearFiles(chosen) {
  [dropped, hasPlayed] = [chosen, false];
  stopMicrophone();
  display.clear();
  startHearing(async (signal) => {
    const { best, summary } = await files.hearFiles(await chosen, togglePlay, signal);
    signal.throwIfAborted();
    if (best && !hasPlayed) await viewing.run((signal) => files.cue(best, signal));
    if (!signal.aborted) display.say(...summary);
  });
}

function togglePlay(result, detection, button) {
  const wasPlaying = files.isPlaying(button);
  viewing.stop();
  files.stopPlaying();
  if (wasPlaying) return;
  hasPlayed = true;
  stopMicrophone();
  display.complain();
  viewing.run((signal) => files.play(result, detection, button, signal));
}

/** After this one of `models` was added or replaced: charts it, and hears the microphone or the last files anew. */
export function hearWith(model) {
  listModels();
  chartModel(model.name);
  display.describe();
  display.clear();
  if (isListening()) startHearing(hearMicrophone);
  else if (dropped) hearFiles(dropped);
  else startHearing(() => display.say(INVITATION));
}

listenButton.addEventListener("click", () => (isListening() ? stopMicrophone() : startHearing(hearMicrophone)));
sensitivityChoice.addEventListener("change", () => {
  if (live) setLiveThreshold();
  if (dropped) hearFiles(dropped);
  markSensitivities();
  display.redraw();
});
modelChoice.addEventListener("change", () => {
  if (isListening()) startHearing(hearMicrophone);
  else if (files.isOpen()) viewing.run(files.rechart);
  else display.clear();
});
byId("clear").addEventListener("click", () => {
  dropped = null;
  clearHeard();
  if (isListening()) return;
  display.beginMessagesWith("");
  display.clear();
  startHearing(() => display.say("The list is cleared."));
});
openButton.addEventListener("click", () => fileInput.click());
fileInput.addEventListener("change", () => {
  if (fileInput.files.length) hearFiles([...fileInput.files]);
  fileInput.value = ""; // or the same file could not be chosen again
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault(); // or the browser would leave the page for the file
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && event.dataTransfer.files.length) hearFiles(droppedFiles(event.dataTransfer.items));
  });
}

listenButton.disabled = openButton.disabled = false;
display.say(INVITATION);
