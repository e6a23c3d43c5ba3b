// An exercise: a cell that can also be submitted, and has hints and a solution.

import { loadInto } from "./api.js";
import { Cell } from "./cell.js";
import { findElement, getElement } from "./dom.js";

/** @import { DraftState } from "./draft.js" */

export class ExerciseCell extends Cell {
  #hintCount = 0;
  #submissionCount = 0;
  /** @type {string | null} */
  #solvedAnswer = null;
  /** The text of the answer file, or null if the editor is known to differ from it. */
  #submittedText = /** @type {string | null} */ (this.editor.text);

  /**
   * @param {HTMLElement} element
   * @param {() => unknown} onGrade
   */
  constructor(element, onGrade) {
    super(element);
    this.onGrade = onGrade;
    this.gradeArea = getElement(element, ".grade-area");
    Object.assign(this.commands, {
      submit: () => this.#submit(),
      restore: () => this.editor.replaceRange(0, this.editor.text.length, this.#solvedAnswer ?? ""),
      showHint: (/** @type {HTMLElement} */ button) => this.#showHint(button),
      toggleConfirmation: () => this.#toggleConfirmation(),
      showSolution: () => this.#showSolution(),
    });
  }

  /** @override */
  updateState() {
    super.updateState();
    const { text } = this.editor;
    const isGraded = getElement(this.element, ".state").dataset.state !== "new";
    const isSolvedText = text === this.#solvedAnswer;
    getElement(this.element, ".draft-mark").hidden = !isGraded || text === this.#submittedText;
    getElement(this.element, "[data-do=restore]").hidden =
      this.#solvedAnswer === null || isSolvedText;
  }

  /**
   * @override
   * @param {DraftState} state
   */
  mergeRemoteState(state) {
    super.mergeRemoteState(state);
    this.#solvedAnswer = state.solved_answer ?? null;
    this.#submittedText = state.answer;
    this.updateState();
  }

  /** @override */
  run() {
    // A verdict on other text would be mistaken for one on this result.
    if (this.gradeArea.matches(".outdated:not(.busy)"))
      this.setContent(this.gradeArea, "", undefined);
    return super.run();
  }

  async #submit() {
    const { text } = this.editor;
    const submission = ++this.#submissionCount;
    this.stop();
    this.setContent(this.output, "", undefined);
    this.setContent(this.gradeArea, '<p class="verdict pending">Grading…</p>', text);
    const isSaved = await this.draft.save("submit");
    if (submission !== this.#submissionCount) return;
    if (isSaved) this.#submittedText = text;
    const response = isSaved ? await this.showResponse(this.gradeArea, "grade", { text }) : null;
    if (submission !== this.#submissionCount) return;
    findElement(this.gradeArea, ".pending")?.remove();
    this.onGrade();
    if (response?.has_more)
      await this.showResponse(this.gradeArea, "grade", { text, with_details: true });
  }

  /** @param {HTMLElement} button */
  async #showHint(button) {
    const total = Number(this.element.dataset.hints);
    const count = Math.min(this.#hintCount + 1, total);
    if (!(await loadInto(getElement(this.element, ".hints"), "hint", { ...this.position, count })))
      return;
    this.#hintCount = count;
    button.textContent = count < total ? "Next hint" : "No more hints";
    button.ariaDisabled = String(count === total);
  }

  #toggleConfirmation() {
    const question = getElement(this.element, ".confirm");
    question.hidden = !question.hidden;
    getElement(
      this.element,
      `${question.hidden ? ".tools" : ".confirm"} [data-do=toggleConfirmation]`,
    ).focus();
  }

  #showSolution() {
    this.#toggleConfirmation();
    return loadInto(getElement(this.element, ".solution"), "solution", this.position);
  }
}
