// The entry point: creates the cells, and follows changes to the course and to the answers.

import { callAction } from "./api.js";
import { Cell } from "./cell.js";
import { findElement, findElements, getElement } from "./dom.js";
import { ExerciseCell } from "./exercise.js";
import { enableNavigation, showProgress } from "./navigation.js";
import { enableResultControls } from "./results.js";

const POLL_INTERVAL_MS = 700;
const TYPING_PAUSE_MS = 3000;
const PREVIEW_WAIT_MS = 1000;
const { version, page, previewPending } = document.documentElement.dataset;
const cells = findElements(document, "[data-key]").map((element) =>
  element.dataset.exercise ? new ExerciseCell(element, pollChanges) : new Cell(element),
);
let isPreviewPending = previewPending !== undefined;
let isPreviewRequested = false;
let isPageOutdated = false;

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function pollChanges() {
  const saveCounters = cells.map((cell) => cell.draft.saveCounter);
  const response = await callAction("changes", { keys: cells.map((cell) => cell.position.key) });
  if (!response) return;
  // If the course can no longer be loaded, a reload shows why. Only that error page has no version.
  isPageOutdated ||= response.failed ? Boolean(version) : response.version !== version;
  if (isPageOutdated) return reloadWhenIdle();
  if (response.failed) return;
  showProgress(response.states);
  cells.forEach((cell, index) => {
    const { saveCounter } = cell.draft;
    if (saveCounter === saveCounters[index] && saveCounter % 2 === 0)
      cell.mergeRemoteState(response.saved[cell.position.key]);
  });
}

/** Waits until the server has run the page's scripts, and reloads if their results have changed. */
async function awaitPreview() {
  const status = getElement(document, "#_preview");
  isPreviewRequested = true;
  const timer = setTimeout(() => (status.hidden = false), PREVIEW_WAIT_MS);
  const response = await callAction("preview", { page });
  clearTimeout(timer);
  isPreviewPending = !response || Boolean(response.is_cancelled);
  isPreviewRequested = false;
  status.hidden = !isPreviewPending;
  if (response?.differs) {
    isPageOutdated = true;
    await reloadWhenIdle();
  }
}

/** Reloads the page, unless the reader is typing. The caret comes back where it was. */
async function reloadWhenIdle() {
  await Promise.all(cells.map((cell) => cell.draft.save()));
  // A quick preview saves a second reload.
  if (page) await Promise.race([callAction("preview", { page }), sleep(PREVIEW_WAIT_MS)]);
  if (cells.some((cell) => Date.now() - cell.draft.typedAt < TYPING_PAUSE_MS)) return;
  const focusedCell = cells.find((cell) => cell.editor.textarea === document.activeElement);
  sessionStorage.setItem(
    "caret",
    JSON.stringify([focusedCell?.position.key, focusedCell?.editor.textarea.selectionStart]),
  );
  location.reload();
}

function restoreCaret() {
  const [key, offset] = JSON.parse(sessionStorage.getItem("caret") ?? "[]");
  const textarea = cells.find((cell) => cell.position.key === key)?.editor.textarea;
  textarea?.focus({ preventScroll: true });
  textarea?.setSelectionRange(offset, offset);
  sessionStorage.removeItem("caret");
}

/** The editors have only now taken their height, which moves whatever stands below them. */
function scrollToFragment() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (navigation?.type !== "navigate") return;
  const id = decodeURIComponent(location.hash.slice(1));
  (document.getElementById(id) ?? document.getElementById(id.split("-")[0]))?.scrollIntoView();
}

async function pollForever() {
  for (;;) {
    if (!document.hidden) {
      if (isPreviewPending && !isPreviewRequested) awaitPreview();
      await pollChanges();
    }
    await sleep(POLL_INTERVAL_MS);
  }
}

findElement(document, "#_script")?.addEventListener("change", async ({ target }) => {
  await cells[0].draft.save();
  location.search = String(
    new URLSearchParams({ script: /** @type {HTMLSelectElement} */ (target).value }),
  );
});
document.addEventListener("visibilitychange", () => cells.forEach((cell) => cell.draft.save()));
cells.forEach((cell) => cell.start());
scrollToFragment();
enableNavigation();
enableResultControls();
restoreCaret();
pollForever();
