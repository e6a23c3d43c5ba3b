// Chooses the names that can be typed at a position in SQL.

import { SQL_KEYWORDS } from "./tokens.js";

/** @import { Token } from "./tokens.js" */
/** @typedef {[name: string, type: string, fields: Field[]]} Field */
/** @typedef {{ tables: Field[], paths: string[], functions: string[], files: Map<string, Field[]> }} Catalog */
/** @typedef {{ name: string, detail: string, text: string }} Suggestion */

const MAX_SUGGESTIONS = 50;
const KEYWORDS_BEFORE_TABLE = [
  "from",
  "join",
  "into",
  "update",
  "table",
  "describe",
  "summarize",
  "pivot",
  "unpivot",
  "copy",
];
/** The keywords that DuckDB does not accept as a name unless it is quoted. */
const RESERVED_WORDS =
  `all analyse analyze and any array as asc asymmetric both case cast check collate
  column constraint create default deferrable desc describe distinct do else end except false fetch for
  foreign from group having in initially intersect into lambda lateral leading limit not null offset on
  only or order pivot placing primary qualify references returning select show some summarize symmetric
  table then to trailing true union unique unpivot using variadic when where window with`.split(
    /\s+/,
  );

/**
 * Returns the suggestions at `offset`, and the range of the text that one of them would replace.
 * @param {Token[]} allTokens
 * @param {number} offset
 * @param {Catalog} catalog
 * @returns {{ start: number, end: number, isOptional: boolean, suggestions: Suggestion[] }}
 *   `isOptional` means that nothing of a name has been typed yet.
 */
export function suggest(allTokens, offset, catalog) {
  const current = allTokens.findLast((token) => token.start < offset);
  const typed = current?.text.slice(0, offset - current.start) ?? "";
  if (current?.kind === "string") {
    const isPastEnd = typed.length > 1 && typed === current.text && typed.endsWith("'");
    const paths = catalog.paths.map((path) => ({
      name: path,
      detail: "file",
      text: path.replaceAll("'", "''"),
    }));
    const suggestions = isPastEnd ? [] : filterByPrefix(paths, typed.slice(1));
    return { start: current.start + 1, end: offset, isOptional: typed === "'", suggestions };
  }
  const isName =
    current?.kind === "name" ||
    current?.kind === "keyword" ||
    (current?.kind === "quoted" && !/".+"$/.test(typed));
  const start = isName ? current.start : offset;
  const tokens = getStatementTokens(allTokens, offset);
  const preceding = tokens.filter((token) => token.start < start);
  const isQualified = preceding.at(-1)?.text === ".";
  const candidates =
    current?.kind === "comment" || current?.kind === "number"
      ? []
      : listCandidates(
          preceding,
          tokens.filter((token) => token.start !== start),
          catalog,
        );
  const suggestions = filterByPrefix(candidates, isName ? typed.replace(/^"/, "") : "");
  return { start, end: offset, isOptional: !isName && !isQualified, suggestions };
}

/**
 * Returns the strings in the statement at `offset` that may name files of `catalog`.
 * @param {Token[]} allTokens
 * @param {number} offset
 * @param {Catalog} catalog
 */
export function findFilePaths(allTokens, offset, catalog) {
  const strings = getStatementTokens(allTokens, offset).filter(
    ({ kind, text }) => kind === "string" && /^'.+'$/.test(text),
  );
  return strings
    .map(getValue)
    .filter((path) => catalog.paths.includes(path) || /\/.*\*|\*\./.test(path));
}

/**
 * @param {Token[]} preceding The statement's tokens before the name that is being typed.
 * @param {Token[]} tokens All its tokens but that name.
 * @param {Catalog} catalog
 * @returns {Suggestion[]}
 */
function listCandidates(preceding, tokens, catalog) {
  const relations = findRelations(tokens, catalog);
  const columns = relations.flatMap(([, , fields]) => fields);
  const previous = preceding.at(-1)?.text.toLowerCase() ?? "";
  if (previous === ".") return resolveQualifier(preceding, relations, catalog).map(toSuggestion);
  const tables = catalog.tables.map(([name]) => ({
    name,
    detail: "table",
    text: name.split(".").map(quoteName).join("."),
  }));
  const aliases = findAliases(tokens).map((name) => toSuggestion([name, "alias", []]));
  const functions = catalog.functions.map((name) => ({ name, detail: "function", text: name }));
  if (KEYWORDS_BEFORE_TABLE.includes(previous)) {
    const paths = catalog.paths.map((path) => ({
      name: path,
      detail: "file",
      text: `'${path.replaceAll("'", "''")}'`,
    }));
    return [...tables, ...aliases, ...paths, ...functions];
  }
  // Before FROM has been typed, any table may be meant.
  const fallbackColumns = relations.length ? [] : catalog.tables.flatMap(([, , fields]) => fields);
  const keywords = SQL_KEYWORDS.map((word) => ({
    name: word.toUpperCase(),
    detail: "keyword",
    text: word.toUpperCase(),
  }));
  return [
    ...[...columns, ...fallbackColumns].map(toSuggestion),
    ...aliases,
    ...keywords,
    ...tables,
    ...functions,
  ];
}

/**
 * Returns the tables and files that `tokens` name, each under its name and under any alias.
 * @param {Token[]} tokens
 * @param {Catalog} catalog
 * @returns {Field[]}
 */
function findRelations(tokens, catalog) {
  return tokens.flatMap((token, index) => {
    const value = getValue(token);
    const fields =
      token.kind === "string"
        ? catalog.files.get(value)
        : catalog.tables.find(([name]) => isSameName(name.split(".").pop() ?? "", value))?.[2];
    if (!fields) return [];
    const alias = tokens
      .slice(index + 1, index + 4)
      .find(({ text }) => text !== ")" && !isSameName(text, "as"));
    const names =
      alias && ["name", "quoted"].includes(alias.kind) ? [value, getValue(alias)] : [value];
    return names.map((name) => /** @type {Field} */ ([name, "table", fields]));
  });
}

/**
 * Returns the fields that can follow the dotted name with which `preceding` ends.
 * @param {Token[]} preceding
 * @param {Field[]} relations
 * @param {Catalog} catalog
 * @returns {Field[]}
 */
function resolveQualifier(preceding, relations, catalog) {
  /** @type {string[]} */
  const path = [];
  for (let index = preceding.length - 1; preceding[index]?.text === "." && index > 0;) {
    index--;
    // A list's fields are those of its items, so a subscript is skipped.
    while (preceding[index]?.text === "]")
      index = preceding.findLastIndex(({ text }, other) => other < index && text === "[") - 1;
    if (index < 0) break;
    path.unshift(getValue(preceding[index--]));
  }
  const scope = relations.length ? relations : catalog.tables;
  const columns = scope.flatMap(([, , fields]) => fields);
  const schemaTables = catalog.tables.filter(([name]) =>
    isSameName(name.slice(0, name.lastIndexOf(".") + 1), `${path.join(".")}.`),
  );
  if (schemaTables.length)
    return schemaTables.map(([name, type, fields]) => [name.split(".").pop() ?? "", type, fields]);
  /** @type {Field[] | undefined} */
  let fields = [...scope, ...columns];
  for (const part of path) fields = fields?.find(([name]) => isSameName(name, part))?.[2];
  // An unknown qualifier may be a subquery, a lambda's parameter or an unnested list's item.
  return fields ?? [...columns.flatMap(([, , members]) => members), ...columns];
}

/**
 * Returns the names that `tokens` define: of columns, tables and common table expressions.
 * @param {Token[]} tokens
 */
function findAliases(tokens) {
  const isAs = (/** @type {Token | undefined} */ token) => isSameName(token?.text ?? "", "as");
  return tokens
    .filter(({ kind }, index) => {
      const isDefined =
        isAs(tokens[index - 1]) || (isAs(tokens[index + 1]) && tokens[index + 2]?.text === "(");
      return isDefined && (kind === "name" || kind === "quoted");
    })
    .map(getValue);
}

/**
 * Returns the tokens of the statement at `offset`, without whitespace and comments.
 * @param {Token[]} tokens
 * @param {number} offset
 */
function getStatementTokens(tokens, offset) {
  const first = tokens.findLastIndex(({ text, start }) => text === ";" && start < offset) + 1;
  const end = tokens.findIndex(({ text, start }) => text === ";" && start >= offset);
  return tokens
    .slice(first, end < 0 ? undefined : end)
    .filter(({ kind, text }) => kind !== "comment" && text.trim());
}

/**
 * Returns those of `candidates` that start with `prefix`, each name once.
 * @param {Suggestion[]} candidates
 * @param {string} prefix
 */
function filterByPrefix(candidates, prefix) {
  const matches = candidates.filter(({ name }) =>
    name.toLowerCase().startsWith(prefix.toLowerCase()),
  );
  const byName = Map.groupBy(matches, ({ name }) => name.toLowerCase());
  return Array.from(byName.values(), ([first]) => first).slice(0, MAX_SUGGESTIONS);
}

/**
 * @param {Field} field
 * @returns {Suggestion}
 */
function toSuggestion([name, type]) {
  return { name, detail: type.toLowerCase().replace(/\(.{8,}\)/s, "(…)"), text: quoteName(name) };
}

/** @param {string} name */
function quoteName(name) {
  const isPlain =
    /^[\p{L}_][\p{L}\w]*$/u.test(name) && !RESERVED_WORDS.includes(name.toLowerCase());
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

/**
 * Returns the text of `token` without its quotes.
 * @param {Token} token
 */
function getValue({ kind, text }) {
  const quote = text[0];
  return kind === "string" || kind === "quoted"
    ? text.slice(1, -1).replaceAll(quote + quote, quote)
    : text;
}

/**
 * @param {string} left
 * @param {string} right
 */
function isSameName(left, right) {
  return left.toLowerCase() === right.toLowerCase();
}
