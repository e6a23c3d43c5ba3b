// The controls of a stored result: paging, sorting, charts, and cells that open.

import { callAction, loadInto } from "./api.js";
import { createElement, findElement, findTarget, getElement } from "./dom.js";

/** @type {WeakMap<HTMLElement, symbol>} */
const latestRequests = new WeakMap();

export function enableResultControls() {
  document.addEventListener("click", (event) => {
    const control = findTarget(event, "[data-control]");
    const table = findTarget(event, "[data-result]");
    if (control && table) changeView(table, control);
  });
  document.addEventListener("toggle", loadCell, true);
}

/**
 * Replaces `table` by the view that differs from it as the button `control` says.
 * @param {HTMLElement} table
 * @param {HTMLElement} control
 */
async function changeView(table, control) {
  const request = Symbol();
  latestRequests.set(table, request);
  table.ariaBusy = "true";
  const response = await callAction("view", { ...table.dataset, ...control.dataset });
  if (latestRequests.get(table) !== request) return;
  table.ariaBusy = null;
  if (!response) return;
  const container = Object.assign(createElement("div"), { innerHTML: response.html });
  const replacement = getElement(container, "*");
  if (response.failed) {
    findElement(table, ".problem")?.remove();
    table.append(replacement);
    return;
  }
  const hadFocus = table.contains(document.activeElement);
  const { scrollLeft } = findElement(table, ".wide") ?? {};
  table.replaceWith(replacement);
  findElement(replacement, ".wide")?.scrollTo({ left: scrollLeft });
  const sameControl = findElement(
    replacement,
    `[data-control="${control.dataset.control}"]:enabled`,
  );
  if (hadFocus)
    (sameControl ?? findElement(replacement, ".foot :enabled"))?.focus({ preventScroll: true });
}

/** @param {Event} event The toggling of any <details> element. */
function loadCell(event) {
  const details = event.target;
  const table = findTarget(event, "[data-result]");
  if (!(details instanceof HTMLDetailsElement && details.open && details.dataset.row && table))
    return;
  const content = getElement(details, "div");
  if (!findElement(content, ":scope > :not(.problem)"))
    loadInto(content, "cell", { ...table.dataset, ...details.dataset });
}
