// The list of suggestions below an SQL editor's caret.

import { callAction } from "./api.js";
import { announce, createElement, findTarget } from "./dom.js";
import { findFilePaths, suggest } from "./suggestions.js";

/** @import { Editor } from "./editor.js" */
/** @import { Catalog } from "./suggestions.js" */

let listCount = 0;

export class Completion {
  /** @type {Catalog | null} */
  #catalog = null;
  /** @type {ReturnType<typeof suggest> | null} */
  #current = null;
  #selectedIndex = -1;
  /** "typed" or "explicit" while suggestions are to be shown, even if they have yet to load. */
  #trigger = "";
  #list = createElement("ul", "", "suggestions");

  /**
   * @param {Editor} editor
   * @param {object} position The request parameters that identify the editor's database.
   */
  constructor(editor, position) {
    this.editor = editor;
    this.position = position;
    const { textarea } = editor;
    Object.assign(this.#list, {
      id: `_suggestions-${++listCount}`,
      role: "listbox",
      ariaLabel: "Suggestions",
      hidden: true,
    });
    editor.element.append(this.#list);
    textarea.ariaAutoComplete = "list";
    textarea.setAttribute("aria-controls", this.#list.id);
    textarea.addEventListener("focus", () => this.#catalog ?? this.#loadCatalog());
    textarea.addEventListener("input", (event) => {
      const isTyped =
        event instanceof InputEvent && event.inputType === "insertText" && event.data?.length === 1;
      const isDeleting = event instanceof InputEvent && event.inputType === "deleteContentBackward";
      this.#update(isTyped || (isDeleting && this.#current) ? "typed" : "");
    });
    for (const type of ["blur", "mousedown"])
      textarea.addEventListener(type, () => this.#update(""));
    // In the capture phase, so that it precedes the editor's own handling of Enter.
    editor.element.addEventListener("keydown", (event) => this.#handleKey(event), true);
    this.#list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      const option = findTarget(event, "li");
      if (option) this.#accept([...this.#list.children].indexOf(option));
    });
  }

  async #loadCatalog() {
    const response = await callAction("catalog", this.position);
    this.#catalog = response && !response.failed ? { ...response, files: new Map() } : null;
    this.#update(this.#trigger);
  }

  /**
   * Requests the columns of each file that the current statement names, once.
   * @param {Catalog} catalog
   */
  #describeFiles(catalog) {
    const paths = findFilePaths(this.editor.tokens, this.editor.textarea.selectionStart, catalog);
    paths
      .filter((path) => !catalog.files.has(path))
      .forEach(async (path) => {
        catalog.files.set(path, []);
        const response = await callAction("describe", { ...this.position, path });
        if (!response?.columns) return;
        catalog.files.set(path, response.columns);
        this.#update(this.#trigger);
      });
  }

  /** @param {string} trigger */
  #update(trigger) {
    const { tokens, textarea } = this.editor;
    this.#trigger = trigger;
    if (this.#catalog) this.#describeFiles(this.#catalog);
    const result =
      trigger && this.#catalog ? suggest(tokens, textarea.selectionStart, this.#catalog) : null;
    const typed = result ? this.editor.text.slice(result.start, result.end).toLowerCase() : "";
    // A name that is complete needs no list, which would take the next Tab.
    const isComplete = result?.suggestions[0]?.text.toLowerCase() === typed;
    const isShown =
      result?.suggestions.length && (trigger === "explicit" || !(result.isOptional || isComplete));
    if (isShown && !this.#current)
      announce(`${result.suggestions.length} suggestions. Press Down to choose.`);
    this.#current = isShown ? result : null;
    this.#render();
    this.#select(-1);
  }

  #render() {
    this.#list.hidden = !this.#current;
    const options = (this.#current?.suggestions ?? []).map(({ name, detail }, index) => {
      const option = Object.assign(createElement("li", `${name} `), {
        id: `${this.#list.id}-${index}`,
        role: "option",
      });
      option.append(createElement("small", detail));
      return option;
    });
    this.#list.replaceChildren(...options);
    if (!this.#current) return;
    const { left, bottom } = this.editor.getRectangle(this.#current.start);
    const maxLeft = this.editor.element.clientWidth - this.#list.offsetWidth;
    Object.assign(this.#list.style, {
      left: `${Math.max(Math.min(left - 8, maxLeft), 0)}px`,
      top: `${bottom + 2}px`,
    });
  }

  /** @param {number} index -1 selects nothing. */
  #select(index) {
    this.#selectedIndex = index;
    const options = [...this.#list.children];
    options.forEach((option, other) => (option.ariaSelected = String(other === index)));
    options[index]?.scrollIntoView({ block: "nearest" });
    if (options[index])
      this.editor.textarea.setAttribute("aria-activedescendant", options[index].id);
    else this.editor.textarea.removeAttribute("aria-activedescendant");
  }

  /** @param {number} index */
  #accept(index) {
    if (!this.#current) return;
    const { start, end, suggestions } = this.#current;
    this.editor.replaceRange(start, end, suggestions[index].text);
    this.#update("");
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { key } = event;
    const count = this.#current?.suggestions.length ?? 0;
    const isPlain = !(
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.shiftKey ||
      event.isComposing
    );
    if (event.ctrlKey && key === " ") this.#update("explicit");
    else if (count && isPlain && key === "ArrowDown")
      this.#select((this.#selectedIndex + 1) % count);
    else if (count && isPlain && key === "ArrowUp")
      this.#select((Math.max(this.#selectedIndex, 0) + count - 1) % count);
    else if (count && isPlain && key === "Tab") this.#accept(Math.max(this.#selectedIndex, 0));
    else if (count && isPlain && key === "Enter" && this.#selectedIndex >= 0)
      this.#accept(this.#selectedIndex);
    else if (count && key === "Escape") this.#update("");
    else {
      if (/^(?:Arrow|Page|Home|End|Enter)/.test(key)) this.#update("");
      return;
    }
    event.preventDefault();
  }
}
