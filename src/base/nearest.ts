import { distance } from "fastest-levenshtein";

const MAX_EDITS = 2;
/** Comparing takes time with the length, and no name is this long. */
const MAX_LENGTH = 200;

/** The name that was probably meant. Case, and `_` or `-` in place of a dot, count as no difference. */
export function nearestName(typed: string, names: Iterable<string>): string | undefined {
  const plain = (name: string): string => name.slice(0, MAX_LENGTH).toLowerCase().replace(/[_-]/g, ".");
  let best: { readonly name?: string; readonly edits: number } = { edits: MAX_EDITS + 1 };
  for (const name of names) {
    const edits = distance(plain(typed), plain(name));
    if (edits < best.edits) best = { name, edits };
  }
  return best.name;
}

/** A sentence to append to a message, or nothing. */
export function didYouMean(typed: string, names: Iterable<string>): string {
  const name = nearestName(typed, names);
  return name === undefined ? "" : ` Did you mean ${name}?`;
}
