// A plain text area over a copy of its text, which has the colours, line numbers and marks.

import { createElement, getElement } from "./dom.js";
import { getNextIndent, indentLines, outdentLines, toggleComment } from "./line_edits.js";
import { findBracketPair, tokenize } from "./tokens.js";

/** @import { Language, Token } from "./tokens.js" */

/** Pygments' class names, which the style sheet has. */
const CLASS_NAMES = {
  comment: "c",
  string: "s",
  number: "m",
  keyword: "k",
  quoted: "",
  name: "",
  other: "",
};

export class Editor {
  /** @type {Token[]} */
  tokens = [];
  #markedRange = [0, 0];
  /** @type {Token[]} */
  #bracketPair = [];

  /**
   * @param {HTMLElement} element
   * @param {Language} language
   */
  constructor(element, language) {
    this.element = element;
    this.language = language;
    this.textarea = /** @type {HTMLTextAreaElement} */ (getElement(element, "textarea"));
    this.overlay = getElement(element, "pre");
    this.textarea.addEventListener("input", () => this.clearMark());
    this.textarea.addEventListener("keydown", (event) => this.#handleKey(event));
    for (const type of ["selectionchange", "focus", "blur"]) {
      this.textarea.addEventListener(type, () => this.#updateBracketPair());
    }
    this.clearMark();
  }

  get text() {
    return this.textarea.value;
  }

  set text(text) {
    this.textarea.value = text;
    this.clearMark();
  }

  /**
   * Replaces a range of the text as typing would, so that Ctrl-Z undoes it.
   * @param {number} start
   * @param {number} end
   * @param {string} text
   */
  replaceRange(start, end, text) {
    this.textarea.focus();
    this.textarea.setSelectionRange(start, end);
    document.execCommand(text ? "insertText" : "delete", false, text);
  }

  /**
   * Underlines `length` characters at a line and a column, or else the token there.
   * @param {[number, number, number?]} location
   */
  markLocation([line, column, length]) {
    const lines = this.text.split("\n");
    const lineStart = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    // The server counts code points, and JavaScript counts UTF-16 units.
    const start = lineStart + [...(lines[line - 1] ?? "")].slice(0, column).join("").length;
    const end = start + [...this.text.slice(start)].slice(0, length ?? 1).join("").length;
    this.#markedRange = [start, end];
    this.#render();
  }

  clearMark() {
    this.tokens = tokenize(this.text, this.language);
    this.#markedRange = [0, 0];
    this.#bracketPair = this.#findBracketPair();
    this.#render();
  }

  /**
   * Returns the rectangle of the character before `offset`, relative to the editor.
   * @param {number} offset
   */
  getRectangle(offset) {
    const walker = document.createTreeWalker(this.overlay, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    for (
      let node = walker.nextNode(), remaining = offset;
      node instanceof Text;
      node = walker.nextNode()
    ) {
      range.setStart(node, Math.min(remaining, node.length));
      range.collapse(true);
      remaining -= node.length;
      if (remaining < 0) break;
    }
    const { left, bottom } = range.getBoundingClientRect();
    const origin = this.element.getBoundingClientRect();
    return { left: left - origin.left, bottom: bottom - origin.top };
  }

  #findBracketPair() {
    const hasFocus = document.activeElement === this.textarea;
    return hasFocus ? findBracketPair(this.tokens, this.textarea.selectionStart) : [];
  }

  #updateBracketPair() {
    const pair = this.#findBracketPair();
    if (pair[0] === this.#bracketPair[0]) return;
    this.#bracketPair = pair;
    this.#render();
  }

  #render() {
    const [markStart, markEnd] = this.#markedRange;
    const lines = [createElement("div")];
    for (const token of this.tokens) {
      const isMarked = token.start < markEnd && token.start + token.text.length > markStart;
      const className = this.#bracketPair.includes(token) ? "bracket" : CLASS_NAMES[token.kind];
      token.text.split("\n").forEach((text, index) => {
        if (index) {
          lines[lines.length - 1].append("\n");
          lines.push(createElement("div"));
        }
        const isPlain = !text || !(isMarked || className);
        lines[lines.length - 1].append(
          isPlain ? text : createElement(isMarked ? "mark" : "span", text, className),
        );
      });
    }
    // Without it, a final empty line would have no height.
    lines[lines.length - 1].append("\n");
    const fragment = document.createDocumentFragment();
    for (const line of lines) fragment.append(line);
    this.overlay.replaceChildren(fragment);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.isComposing || event.defaultPrevented) return;
    // Some keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const hasModifier = (event.ctrlKey || event.metaKey) && !event.altKey;
    if (hasModifier && event.key === "/")
      this.#editLines((lines) => toggleComment(lines, this.language));
    else if (hasModifier && event.key === "]") this.#editLines(indentLines);
    else if (hasModifier && event.key === "[") this.#editLines(outdentLines);
    else if (!hasModifier && event.key === "Enter") this.#insertLineBreak();
    else return;
    event.preventDefault();
  }

  #insertLineBreak() {
    const { selectionStart, selectionEnd } = this.textarea;
    const line = this.text.slice(this.#findLineStart(selectionStart), selectionStart);
    this.replaceRange(selectionStart, selectionEnd, `\n${getNextIndent(line, this.language)}`);
  }

  /**
   * Replaces the lines that the selection touches by the result of `transform`.
   * @param {(lines: string[]) => string[]} transform
   */
  #editLines(transform) {
    const { selectionStart, selectionEnd } = this.textarea;
    const isCaret = selectionStart === selectionEnd;
    const start = this.#findLineStart(selectionStart);
    const end = `${this.text}\n`.indexOf("\n", isCaret ? selectionEnd : selectionEnd - 1);
    const oldText = this.text.slice(start, end);
    const newText = transform(oldText.split("\n")).join("\n");
    if (newText === oldText) return;
    this.replaceRange(start, end, newText);
    const caret = Math.max(selectionStart + newText.length - oldText.length, start);
    this.textarea.setSelectionRange(
      isCaret ? caret : start,
      isCaret ? caret : start + newText.length,
    );
  }

  /** @param {number} offset */
  #findLineStart(offset) {
    return this.text.slice(0, offset).lastIndexOf("\n") + 1;
  }
}
