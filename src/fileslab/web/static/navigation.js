// The frame of a page: the theme, the menu, the progress marks and the position to resume at.

import { callAction } from "./api.js";
import { findElement, findElements, findTarget, getElement } from "./dom.js";

const BOOKMARK_DELAY_MS = 250;
const SOLVED_STATES = ["solved", "fragile"];

export function enableNavigation() {
  const menuButton = findElement(document, "#_menu");
  if (!menuButton) return;
  getElement(document, "#_theme").addEventListener("click", toggleTheme);
  menuButton.addEventListener("click", () => setMenuOpen(menuButton.ariaExpanded !== "true"));
  getElement(document, "nav").addEventListener(
    "click",
    (event) => findTarget(event, "a") && setMenuOpen(false),
  );
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || menuButton.ariaExpanded !== "true") return;
    setMenuOpen(false);
    menuButton.focus();
  });
  // A wide window has no menu button, so the page must not stay inert.
  addEventListener("resize", () => menuButton.offsetParent ?? setMenuOpen(false));
  scrollToCurrentChapter();
  if (!findElement(document, "article[data-lesson]")) return;
  let timer = 0;
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(saveBookmark, BOOKMARK_DELAY_MS);
  });
  saveBookmark();
}

/** @param {Record<string, string>} states The state of each exercise, by id. */
export function showProgress(states) {
  const countSolved = (/** @type {string[]} */ ids) =>
    ids.filter((id) => SOLVED_STATES.includes(states[id])).length;
  for (const mark of findElements(document, "[data-exercise-state]")) {
    mark.dataset.state = states[mark.dataset.exerciseState ?? ""];
    findElement(mark, ".visually-hidden")?.replaceChildren(mark.dataset.state ?? "");
  }
  for (const count of findElements(document, "[data-exercise-ids]")) {
    getElement(count, "span").textContent = String(
      countSolved(count.dataset.exerciseIds?.split(" ") ?? []),
    );
  }
  const solvedCount = String(countSolved(Object.keys(states)));
  findElement(document, "#_solved")?.replaceChildren(solvedCount);
  findElement(document, "progress")?.setAttribute("value", solvedCount);
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (dataset.theme = isDark ? "light" : "dark"));
}

/** @param {boolean} isOpen */
function setMenuOpen(isOpen) {
  getElement(document, "#_menu").ariaExpanded = String(isOpen);
  getElement(document, "main").inert = isOpen;
  if (!isOpen) return;
  scrollToCurrentChapter();
  (findElement(document, "nav [aria-current]") ?? findElement(document, "nav a"))?.focus({
    preventScroll: true,
  });
}

function scrollToCurrentChapter() {
  const sidebar = getElement(document, "nav");
  const current = findElement(sidebar, ".current");
  if (current && current.offsetTop + current.offsetHeight > sidebar.clientHeight)
    sidebar.scrollTop = current.offsetTop - 40;
}

/** Records the last heading or exercise that has been scrolled to, and marks its section. */
function saveBookmark() {
  const passed = findElements(document, "article :is(h2, h3, .exercise)[id]").filter(
    (element) => element.getBoundingClientRect().top < innerHeight / 3,
  );
  const sectionId = passed.findLast((element) => element.matches("h2"))?.id;
  for (const link of findElements(document, ".sections a")) {
    link.classList.toggle("here", link.getAttribute("href") === `#${sectionId}`);
  }
  const id = passed.at(-1)?.id;
  callAction("bookmark", { address: location.pathname + (id ? `#${encodeURI(id)}` : "") });
}
