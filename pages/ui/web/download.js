// A button that asks Python for a file once the page has caught up with what was typed, and saves the answer.

import { toPng } from "./png.js";

const QUIET_MS = 250; // A grid reports an edit only after a pause.
const PATIENCE_MS = 1500;
const POLL_MS = 50;
const MOST_TRIES = 4;

// By file name. This outlives the buttons, which a run of the page may replace while a click waits.
const downloads = (window.dtDownloads ??= new Map());

const isRunning = () => document.querySelector("[data-testid=stApp]")?.dataset.testScriptState !== "notRunning";

async function quiet(milliseconds, isWanted) {
  for (let waited = 0; waited < milliseconds && isWanted(); waited = isRunning() ? 0 : waited + POLL_MS) {
    await new Promise((done) => setTimeout(done, POLL_MS));
  }
}

function waitFor(download, click) {
  download.click = click;
  download.button.setAttribute("aria-busy", Boolean(click || download.isFetching));
}

// Streamlit abandons a run when the next one is asked for, and the click with it. So an unanswered one is sent again.
async function request(download) {
  const click = `${Date.now()}`;
  const isWanted = () => download.click === click;
  waitFor(download, click);
  await quiet(QUIET_MS, isWanted);
  for (let tries = 0; tries < MOST_TRIES && isWanted() && download.button.isConnected; tries++) {
    download.report("event", click);
    await quiet(PATIENCE_MS * 2 ** tries, isWanted);
  }
  if (isWanted()) waitFor(download, null);
}

async function save({ name, type, url }) {
  // Streamlit loads its own assets relative to the first URL too, so this holds under any proxy path.
  const response = await fetch(new URL(`.${url}`, performance.getEntriesByType("navigation")[0].name), { cache: "no-store" });
  if (!response.ok) throw new Error(`Fetching ${name} returned status ${response.status}.`);
  const file = new Blob([await response.blob()], { type });
  const href = URL.createObjectURL(name.endsWith(".png") ? await toPng(file) : file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A later run of the page may release the file before it is fetched, so the first failure requests it again.
async function fetchFile(download, data) {
  download.isFetching = true;
  waitFor(download, null);
  const isSaved = await save(data).then(() => true, () => false);
  download.isFetching = false;
  waitFor(download, null);
  if (isSaved) return;
  if (download.isRetry) return alert(data.error_message);
  download.isRetry = true;
  request(download);
}

export default function ({ parentElement, data, setTriggerValue }) {
  const button = parentElement.querySelector("button") ?? parentElement.appendChild(document.createElement("button"));
  const download = downloads.get(data.name) ?? {};
  downloads.set(data.name, Object.assign(download, { button, report: setTriggerValue }));
  Object.assign(button, { className: `dt-button dt-download ${data.kind}`, textContent: data.label });
  button.onclick = () => {
    if (download.click || download.isFetching) return;
    download.isRetry = false;
    request(download);
  };
  const isAnswered = download.click && download.click === data.click;
  waitFor(download, isAnswered ? null : download.click);
  if (isAnswered && data.url !== null) fetchFile(download, data);
}
