// Keeps an editor's text on the server, and merges changes from other tabs and editors.

import { callAction } from "./api.js";
import { createElement, getElement } from "./dom.js";

/** @import { Editor } from "./editor.js" */
/**
 * The server's `DraftState`.
 * @typedef {{ text: string | null, version: string, is_draft: boolean, newer_answer: string | null,
 *   answer: string | null, submitted: string | null, kept_as: string, is_superseded: boolean, solved_answer?: string | null }} DraftState
 */

const SAVE_DELAY_MS = 300;

export class Draft {
  /** It is odd while a save is under way. A poll that overlaps a save has outdated state. */
  saveCounter = 0;
  typedAt = 0;
  #editedAt = 0;
  #saveTimer = 0;
  /** @type {Promise<boolean>} */
  #lastSave = Promise.resolve(true);
  /** @type {string | null} */
  #reportedText = null;

  /**
   * @param {HTMLElement} cell
   * @param {Editor} editor
   * @param {object} position The request parameters that identify the editor.
   * @param {() => void} onChange Called when the text has been typed or replaced.
   */
  constructor(cell, editor, position, onChange) {
    this.editor = editor;
    this.position = position;
    this.onChange = onChange;
    this.version = cell.dataset.version;
    this.originalText = cell.dataset.original;
    this.answerPath = cell.dataset.path;
    // Not its value, which may have been typed before this script had loaded.
    this.savedText = editor.textarea.defaultValue;
    this.notice = getElement(cell, ".notice");
    this.storagePrefix = `unsaved ${cell.dataset.key} `;
    this.storageKey = `${this.storagePrefix}${Math.random()}`;
    editor.textarea.addEventListener("input", () => this.#recordInput());
  }

  /** Saves what was typed, in any tab, while the server was away or just before the page was left. */
  async recoverUnsavedText() {
    for (const key of Object.keys(localStorage).filter((name) =>
      name.startsWith(this.storagePrefix),
    )) {
      const { text, version, editedAt = 1 } = JSON.parse(localStorage.getItem(key) ?? "{}");
      if (text !== undefined && text !== this.savedText) {
        this.#editedAt = editedAt;
        this.version = version;
        this.#setText(text);
      }
      if (await this.save()) localStorage.removeItem(key);
    }
  }

  /**
   * Saves or submits the text, after all earlier saves, and returns whether that succeeded.
   * @param {"save" | "submit"} [action]
   */
  save(action = "save") {
    clearTimeout(this.#saveTimer);
    this.#lastSave = this.#lastSave.then(() => this.#sendText(action));
    return this.#lastSave;
  }

  /**
   * Takes in what another tab or editor has saved, unless that would lose something typed here.
   * @param {DraftState} state
   */
  mergeRemoteState(state) {
    if (this.editor.text !== this.savedText) {
      this.save();
      return;
    }
    const text = state.text ?? this.originalText ?? "";
    if (state.version !== this.version && text !== this.savedText) {
      if (this.typedAt)
        this.#notify("This was changed in another tab or editor. Here you had:", this.savedText);
      this.#setText((this.savedText = text));
    }
    this.version = state.version;
    const otherText = state.newer_answer ?? state.submitted;
    if (otherText && otherText !== this.#reportedText) {
      const message = state.newer_answer
        ? `Another editor has saved this to ${this.answerPath}. If you submit yours, it is kept beside it:`
        : "Another editor has changed this answer. Here you last submitted:";
      this.#notify(message, otherText);
    }
    this.#reportedText = otherText;
  }

  #recordInput() {
    this.typedAt = this.#editedAt = Date.now();
    const record = { text: this.editor.text, version: this.version, editedAt: this.#editedAt };
    localStorage.setItem(this.storageKey, JSON.stringify(record));
    clearTimeout(this.#saveTimer);
    this.#saveTimer = setTimeout(() => this.save(), SAVE_DELAY_MS);
    this.onChange();
  }

  /** @param {"save" | "submit"} action */
  async #sendText(action) {
    const { text } = this.editor;
    if (action === "save" && text === this.savedText) {
      localStorage.removeItem(this.storageKey);
      return true;
    }
    // An age and not a time, since the server's clock may differ from the browser's.
    const age = (Date.now() - (this.#editedAt || Date.now())) / 1000;
    const draftText = text === this.originalText ? null : text;
    this.saveCounter++;
    const state = await callAction(action, {
      ...this.position,
      text: draftText,
      version: this.version,
      age,
    });
    this.saveCounter++;
    if (state?.failed) this.notice.innerHTML = state.html;
    if (!state || state.failed) return false;
    if (text === this.editor.text) localStorage.removeItem(this.storageKey);
    if (state.is_superseded) {
      if (text === this.editor.text) this.#adoptNewerText(state);
      return true;
    }
    this.savedText = text;
    this.version = state.version;
    if (state.kept_as)
      this.#notify(`This was also changed elsewhere. That version is kept in ${state.kept_as}.`);
    else if (action === "submit") this.notice.replaceChildren();
    return true;
  }

  /** @param {DraftState} state The text that was saved elsewhere after this tab's was typed. */
  #adoptNewerText(state) {
    this.version = state.version;
    this.#setText((this.savedText = state.text ?? this.originalText ?? ""));
    const backupNote = state.kept_as ? ` This tab's text is kept in ${state.kept_as}.` : "";
    this.#notify(`A newer version was saved elsewhere.${backupNote}`);
  }

  /** @param {string} text */
  #setText(text) {
    this.editor.text = text;
    this.onChange();
  }

  /**
   * @param {string} message
   * @param {string} [code]
   */
  #notify(message, code) {
    this.notice.replaceChildren(
      createElement("p", message),
      ...(code ? [createElement("pre", code)] : []),
    );
  }
}
