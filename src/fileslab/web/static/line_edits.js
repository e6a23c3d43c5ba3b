// Edits of whole lines: indentation and comments.

/** @import { Language } from "./tokens.js" */

export const INDENT = "    ";

/** @param {string[]} lines */
export function indentLines(lines) {
  return lines.map((line) => (line || lines.length === 1 ? INDENT + line : line));
}

/** @param {string[]} lines */
export function outdentLines(lines) {
  return lines.map((line) => line.replace(/^(?: {1,4}|\t)/, ""));
}

/**
 * Comments `lines` out, or in again if all of them are comments.
 * @param {string[]} lines
 * @param {Language} language
 */
export function toggleComment(lines, language) {
  const prefix = language === "sql" ? "--" : "#";
  const codeLines = lines.filter((line) => line.trim());
  if (!codeLines.length) return lines.map((line) => `${line}${prefix} `);
  if (codeLines.every((line) => line.trimStart().startsWith(prefix))) {
    return lines.map((line) => line.replace(new RegExp(`${prefix} ?`), ""));
  }
  const column = Math.min(...codeLines.map((line) => line.search(/\S/)));
  return lines.map((line) =>
    line.trim() ? `${line.slice(0, column)}${prefix} ${line.slice(column)}` : line,
  );
}

/**
 * Returns the indentation of the line that follows `line`.
 * @param {string} line
 * @param {Language} language
 */
export function getNextIndent(line, language) {
  const opensBlock = (language === "python" ? /[:([{]\s*$/ : /[([{]\s*$/).test(line);
  return line.slice(0, line.search(/\S|$/)) + (opensBlock ? INDENT : "");
}
