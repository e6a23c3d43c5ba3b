// Typed helpers for the DOM.

/**
 * Returns the first element in `root` that matches `selector`. Throws if there is none.
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function getElement(root, selector) {
  const element = findElement(root, selector);
  if (!element) throw new Error(`no element matches ${selector}`);
  return element;
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function findElement(root, selector) {
  return root.querySelector(selector);
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function findElements(root, selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
}

/**
 * Returns the target of `event` or its nearest ancestor, whichever matches `selector`.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function findTarget(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * @param {string} tag
 * @param {string} [textContent]
 * @param {string} [className]
 */
export function createElement(tag, textContent = "", className = "") {
  return Object.assign(
    document.createElement(tag),
    { textContent },
    className ? { className } : {},
  );
}

/**
 * Has a screen reader speak `message`.
 * @param {string} message
 */
export function announce(message) {
  getElement(document, "#_announcement").textContent = message;
}
