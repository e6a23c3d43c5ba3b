// An example or the scratch page: an editor with its draft, its buttons and its output.

import { callAction, createSequenceNumber, loadInto } from "./api.js";
import { Completion } from "./completion.js";
import { findElement, findTarget, getElement } from "./dom.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";

/** @import { DraftState } from "./draft.js" */

const STOP_BUTTON_DELAY_MS = 250;

export class Cell {
  /** For each output area, the sequence number of the one request whose response it will show. */
  #currentRequests = /** @type {Map<HTMLElement, number>} */ (new Map());
  /** For each output area, the editor's text that it shows the output of. */
  #sourceTexts = /** @type {Map<HTMLElement, string | undefined>} */ (new Map());

  /** @param {HTMLElement} element */
  constructor(element) {
    const { key = "", script, position, exercise, language, original } = element.dataset;
    this.element = element;
    this.position = { key, script, position, exercise };
    this.editor = new Editor(
      getElement(element, ".editor"),
      language === "python" ? "python" : "sql",
    );
    if (language !== "python") new Completion(this.editor, this.position);
    this.draft = new Draft(element, this.editor, this.position, () => this.updateState());
    this.output = getElement(element, ".output");
    this.recordedHtml = this.output.innerHTML;
    this.#sourceTexts.set(this.output, original);
    /** @type {Record<string, (button: HTMLElement) => unknown>} The handlers of the buttons. */
    this.commands = {
      run: () => this.run(),
      stop: () => this.stop(),
      reset: () => this.reset(),
      toggleSources: (button) => this.#toggleSources(button),
    };

    this.editor.textarea.addEventListener("focus", () => callAction("ready", this.position), {
      once: true,
    });
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      ((event.shiftKey && this.commands.submit) || this.commands.run)(element);
    });
    element.addEventListener("click", (event) => {
      const button = findTarget(event, "[data-do]");
      if (button) this.commands[button.dataset.do ?? ""](button);
    });
    element.addEventListener(
      "toggle",
      ({ target }) => target instanceof HTMLDetailsElement && this.loadPanel(target),
      true,
    );
  }

  /** Call this once the object is complete. */
  start() {
    this.updateState();
    this.draft.recoverUnsavedText();
  }

  /** Shows whether the outputs and the buttons still apply to the editor's text. */
  updateState() {
    for (const [area, text] of this.#sourceTexts)
      area.classList.toggle("outdated", text !== this.editor.text);
    const resetButton = findElement(this.element, "[data-do=reset]");
    if (resetButton) resetButton.hidden = !this.#isEdited();
  }

  /** @param {DraftState} state */
  mergeRemoteState(state) {
    this.draft.mergeRemoteState(state);
  }

  run() {
    return this.showResponse(this.output, "run", {
      text: this.editor.text,
      is_edited: this.#isEdited(),
    });
  }

  stop() {
    callAction("stop", { ...this.position, sequence: createSequenceNumber() });
  }

  reset() {
    this.editor.replaceRange(0, this.editor.text.length, this.draft.originalText ?? "");
    this.setContent(this.output, this.recordedHtml, this.draft.originalText);
    this.stop();
  }

  /**
   * Shows `html`, the output of `sourceText`, in `area`. A response that is under way is ignored.
   * @param {HTMLElement} area
   * @param {string} html
   * @param {string | undefined} sourceText
   */
  setContent(area, html, sourceText) {
    this.#currentRequests.delete(area);
    this.#sourceTexts.set(area, sourceText);
    area.innerHTML = html;
    this.#setBusy(area, false);
    this.updateState();
  }

  /**
   * Shows the response to `action` in `area` and returns it, unless a newer request has been made.
   * @param {HTMLElement} area
   * @param {string} action
   * @param {{ text: string } & Record<string, unknown>} parameters
   */
  async showResponse(area, action, parameters) {
    const sequence = createSequenceNumber();
    const isCurrent = () => this.#currentRequests.get(area) === sequence;
    this.#currentRequests.set(area, sequence);
    setTimeout(() => isCurrent() && this.#setBusy(area, true), STOP_BUTTON_DELAY_MS);
    const response = await callAction(action, { ...this.position, ...parameters, sequence });
    if (!isCurrent()) return null;
    if (!response) {
      this.#currentRequests.delete(area);
      this.#setBusy(area, false);
      return null;
    }
    this.setContent(area, response.html, parameters.text);
    if (parameters.text === this.editor.text) {
      if (response.location) this.editor.markLocation(response.location);
      else this.editor.clearMark();
    }
    return response;
  }

  /**
   * Fills the panel `details` from the server when it is opened, unless it already has its content.
   * @param {HTMLDetailsElement} details
   */
  loadPanel(details) {
    const { load, query } = details.dataset;
    if (!(details.open && (load || query))) return;
    const content = getElement(details, ":scope > div");
    if (findElement(content, ":scope > :not(.problem)")) return;
    content.textContent = "Loading…";
    loadInto(content, load ?? "sample", { ...this.position, text: query });
  }

  #isEdited() {
    return this.draft.originalText !== undefined && this.editor.text !== this.draft.originalText;
  }

  /**
   * @param {HTMLElement} area
   * @param {boolean} isBusy
   */
  #setBusy(area, isBusy) {
    const stopButton = getElement(this.element, "[data-do=stop]");
    area.classList.toggle("busy", isBusy);
    const isHidden = !findElement(this.element, ".busy");
    if (isHidden && document.activeElement === stopButton) this.editor.textarea.focus();
    stopButton.hidden = isHidden;
  }

  /** @param {HTMLElement} button */
  #toggleSources(button) {
    const panel = getElement(this.element, ".sources");
    panel.hidden = !panel.hidden;
    button.ariaExpanded = String(!panel.hidden);
    if (panel.hidden) return;
    panel.textContent = "Loading…";
    loadInto(panel, "sources", this.position);
  }
}
