// Splits SQL and Python into tokens, for highlighting, bracket matching and completion.

/** @typedef {"sql" | "python"} Language */
/** @typedef {"comment" | "string" | "quoted" | "number" | "keyword" | "name" | "other"} TokenKind */
/** @typedef {{ kind: TokenKind, text: string, start: number }} Token */

export const SQL_KEYWORDS = `all alter and anti any as asc asof at attach begin between by case cast
  commit conflict copy create cross current delete desc describe distinct do drop else end except
  exclude exists explain false filter following for from full group having if ilike in inner insert
  intersect interval into is join lambda lateral left like limit macro matched merge not null nulls
  offset on or order outer over partition pivot preceding qualify range recursive rename replace
  returning right rollback row rows select semi set show summarize table then to true unbounded
  union unpivot update using values variable view when where window with`.split(/\s+/);
const PYTHON_KEYWORDS = `False None True and as assert break class continue def del elif else except
  finally for from if import in is lambda not or pass raise return try while with yield`.split(
  /\s+/,
);
const MAX_TOKENIZED_LENGTH = 50000;
const COMMON_PATTERN = String.raw`(?<number>\b\d[\d_.]*)|(?<name>[\p{L}_][\p{L}\w]*)|(?<other>\s+|[^])`;
const PATTERNS = {
  sql: String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$))|(?<string>'(?:[^']|'')*'?)|(?<quoted>"(?:[^"]|"")*"?)`,
  python: String.raw`(?<comment>#.*)|(?<string>"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\.|[^"\n])*"?|'(?:\\.|[^'\n])*'?)`,
};
const BRACKETS = "([{)]}";

/**
 * @param {string} text
 * @param {Language} language
 * @returns {Token[]}
 */
export function tokenize(text, language) {
  if (text.length > MAX_TOKENIZED_LENGTH) return [{ kind: "other", text, start: 0 }];
  const pattern = new RegExp(`${PATTERNS[language]}|${COMMON_PATTERN}`, "gu");
  return Array.from(text.matchAll(pattern), ({ 0: value, index, groups = {} }) => {
    const isKeyword =
      language === "sql"
        ? SQL_KEYWORDS.includes(value.toLowerCase())
        : PYTHON_KEYWORDS.includes(value);
    const group = /** @type {TokenKind} */ (Object.keys(groups).find((name) => groups[name]));
    return { kind: isKeyword ? "keyword" : group, text: value, start: index };
  });
}

/**
 * Returns the bracket beside `offset` and its partner, or an empty array.
 * @param {Token[]} tokens
 * @param {number} offset
 * @returns {Token[]}
 */
export function findBracketPair(tokens, offset) {
  /** @type {Token[]} */
  const openers = [];
  for (const token of tokens) {
    const index = token.text.length === 1 ? BRACKETS.indexOf(token.text) : -1;
    if (index < 0) continue;
    if (index < 3) {
      openers.push(token);
      continue;
    }
    const opener = openers.pop();
    if (!opener || opener.text !== BRACKETS[index - 3]) continue;
    const pair = [opener, token];
    if (pair.some(({ start }) => start === offset || start === offset - 1)) return pair;
  }
  return [];
}
