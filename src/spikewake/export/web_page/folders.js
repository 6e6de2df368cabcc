// The files in what was dropped, which may hold folders.

// Chromium reads no entries for a page from the disk. Its handles would do, but they hide names such as "12:30.wav".
const UNREADABLE = "It is a folder that the browser does not let this page read. Drop the files that are in it.";
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Call it during the drop, after which the browser empties `items`. A folder's files are named by their paths. */
export async function droppedFiles(items) {
  const found = [...items].filter((item) => item.kind === "file").map(async (item) => {
    const entry = item.webkitGetAsEntry();
    if (!entry?.isDirectory) return [item.getAsFile()];
    const files = await audioIn(entry).catch(() => null);
    return files?.length ? files : [{ name: entry.name, fault: files ? "It holds no audio files." : UNREADABLE }];
  });
  return (await Promise.all(found)).flat();
}

/** Hidden files are left out, and so are those that the browser knows to be something else. */
async function audioIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return /^(audio\/|video\/|$)/.test(file.type) ? [new File([file], entry.fullPath.slice(1), file)] : [];
  }
  const [reader, entries] = [entry.createReader(), []];
  const read = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await read(); some.length; some = await read()) entries.push(...some);
  const shown = entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => byName(a.name, b.name));
  return (await Promise.all(shown.map(audioIn))).flat();
}
