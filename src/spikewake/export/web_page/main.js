// Connects the buttons, the microphone and dropped files to the runtime and the display.
import * as display from "display";
import { byId, element } from "elements";
import { clockText } from "lanes";
import { capture } from "microphone";
import { decode, hearBestChannel } from "recording";
import { Stream } from "runtime";
import { SPAN_SECONDS } from "scope";
import settings from "settings";

const LEAD_SECONDS = 1.5; // a word is played from this long before its detection
const [listenButton, openButton, fileInput, player] = ["listen", "open", "file", "player"].map(byId);
let source = new AbortController();

/** Ends the last source of sound, and runs `task` with a signal that aborts when the next one starts. */
async function switchTo(task) {
  source.abort();
  const { signal } = (source = new AbortController());
  player.pause();
  player.hidden = true;
  showListening(task === listen);
  display.complain("");
  try {
    await task(signal);
  } catch (fault) {
    if (signal.aborted) return;
    showListening(false);
    display.say();
    display.complain(fault.message);
  }
}

function showListening(listening) {
  listenButton.classList.toggle("listening", listening);
  listenButton.textContent = listening ? "Stop the microphone" : "Start the microphone";
  display.showStopped();
}

async function listen(signal) {
  display.clear();
  display.say("Waiting for the microphone…");
  const onStart = (channels) => {
    const lack = " This model expects two microphones, and hears one in place of both.";
    display.say("Listening.", channels < settings.microphones ? lack : "");
  };
  const stream = await Stream.open();
  const onSamples = (channels) => {
    const before = stream.end;
    for (const detection of stream.hear(channels)) {
      display.list(detection);
      display.say("Heard “", display.wordText(detection.word), `” at ${clockText(detection.time, 0)}. Listening.`);
    }
    if (stream.end === before) return;
    stream.forgetBefore(stream.end - SPAN_SECONDS);
    display.showLive(stream);
  };
  await capture(signal, onStart, onSamples);
}

async function hearFile(file, signal) {
  const name = () => element("bdi", {}, file.name);
  display.clear();
  display.say("Reading ", name(), "…");
  const sound = await decode(file, player);
  const { stream, detections, channels } = await hearBestChannel(sound);
  if (signal.aborted) return;
  for (const detection of detections) {
    const time = Math.min(detection.time, sound.duration);
    display.list({ ...detection, time }, () => {
      player.currentTime = Math.max(0, time - LEAD_SECONDS);
      player.play();
    });
  }
  const count = `${detections.length || "no"} detection${detections.length === 1 ? "" : "s"}`;
  const numbers = [...new Set(channels)].map((channel) => channel + 1);
  const where = ` on channel${numbers.length > 1 ? "s" : ""} ${numbers.join(" and ")} of ${sound.numberOfChannels}`;
  display.say(name(), `: ${count}${sound.numberOfChannels > settings.microphones ? where : ""}.`);
  display.showAt(stream, detections[0]?.time ?? 0);
  followPlayer(stream, signal);
}

function followPlayer(stream, signal) {
  let frame;
  const follow = () => {
    cancelAnimationFrame(frame);
    if (signal.aborted) return;
    display.showAt(stream, player.currentTime);
    if (!player.paused) frame = requestAnimationFrame(follow);
  };
  for (const event of ["play", "seeking"]) player.addEventListener(event, follow, { signal });
  player.hidden = false;
}

function openFirst([file]) {
  if (file) switchTo((signal) => hearFile(file, signal));
}

listenButton.addEventListener("click", () => {
  switchTo(listenButton.classList.contains("listening") ? () => display.say("The microphone is off.") : listen);
});
openButton.addEventListener("click", () => fileInput.click());
fileInput.addEventListener("change", () => {
  openFirst(fileInput.files);
  fileInput.value = ""; // or the same file could not be chosen again
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault(); // or the browser would leave the page for the file
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") openFirst(event.dataTransfer.files);
  });
}

listenButton.disabled = openButton.disabled = false;
display.say("Start the microphone, or drop an audio file anywhere on the page.");
