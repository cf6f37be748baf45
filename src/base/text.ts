/** Control characters, and the marks that reorder or break a line on screen. */
const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Shows control characters as escapes, so that text from a cluster can neither drive the terminal nor forge a line. */
export function harmless(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** For JSON.stringify, which refuses a bigint. */
export function bigintsAsText(_key: string, value: unknown): unknown {
  return typeof value === "bigint" ? String(value) : value;
}
