// Trying a word, and recording takes of it. The exported module listens inside the page, so a trial sends no audio.
import { counted, made } from "./parts.js";
import { ask, on, tell } from "./service.js";

const SAMPLE_RATE = 16000;
const TAKE_MS = 4000;
const LIT_MS = 1500;
let stopListening = () => {}; // there is one microphone

/** `word` has a `key`, or else a phrase's fields. */
async function moduleOf(word) {
  const url = URL.createObjectURL(new Blob([await ask("detector", word)], { type: "text/javascript" }));
  return import(url).finally(() => URL.revokeObjectURL(url));
}

async function microphone(word, onDetection) {
  if (!isSecureContext) throw new Error("A browser gives its microphone only to HTTPS pages. Use a recording instead.");
  stopListening();
  const abort = new AbortController();
  stopListening = () => abort.abort();
  return (await moduleOf(word)).listen(onDetection, { signal: abort.signal });
}

export async function samplesOf(file) {
  const context = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const sound = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error(`This browser cannot read ${file.name ?? "the take"} as audio.`);
  });
  return Int16Array.from(sound.getChannelData(0), (x) => Math.max(-32768, Math.min(Math.round(32768 * x), 32767)));
}

export async function recordTake(word) {
  const { track, stop } = await microphone({ key: word.key }, () => {});
  const recorder = new MediaRecorder(new MediaStream([track]), { audioBitsPerSecond: 128000 });
  const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  recorder.start();
  tell(`Say “${word.word}” once, now.`);
  setTimeout(() => recorder.stop(), TAKE_MS);
  return samplesOf(await recorded.finally(stop));
}

/** The two buttons. `current` gives the word, and `end` is to be called when that changes. */
export function trial(current) {
  const { root, listen, open, file, result } = made("trial");
  const label = listen.textContent;
  let listening, dimming;

  function show(text, isLit) {
    result.textContent = text;
    result.classList.toggle("lit", isLit);
    clearTimeout(dimming);
    dimming = setTimeout(() => result.classList.remove("lit"), LIT_MS);
  }

  on(listen, "click", async () => {
    if (listening) return listening.stop();
    let count = 0;
    listening = await microphone(current(), ({ score }) => show(heard(++count, score), true));
    listen.textContent = "Stop listening";
    listen.classList.add("live");
    show("Listening. Say it.", false);
    listening.ended.catch((fault) => tell("", fault.message)).finally(() => {
      [listening, listen.textContent] = [null, label];
      listen.classList.remove("live");
      if (!count) show("", false);
    });
  });
  open.addEventListener("click", () => file.click());
  on(file, "change", async () => {
    const [chosen] = file.files;
    file.value = "";
    const samples = await samplesOf(chosen);
    const detector = await (await moduleOf(current())).Detector.create();
    const found = [...detector.process(samples), ...detector.flush()];
    show(found.length ? heard(found.length, found.at(-1).score) : "Not heard.", found.length > 0);
  });
  const end = () => {
    listening?.stop();
    show("", false);
  };
  return { root, end };
}

const heard = (count, score) => `Heard ${counted(count, "time")}, score ${score.toFixed(2)}.`;
