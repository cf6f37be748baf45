/** Holds at most `limit` things open, closing the one that was used least recently to make room. */
export class RecentlyUsed<Key, Value> {
  readonly #limit: number;
  readonly #close: (value: Value) => void;
  /** Least recently used first. */
  readonly #entries = new Map<Key, { readonly value: Value; isIdle: boolean }>();
  /** The last of the entries, which needs no moving when it is used again. */
  #newest: object | undefined;

  constructor(limit: number, close: (value: Value) => void) {
    this.#limit = limit;
    this.#close = close;
  }

  use(key: Key, open: () => Value): Value {
    let entry = this.#entries.get(key);
    if (!entry) {
      if (this.#entries.size >= this.#limit) this.close(this.#entries.keys().next().value as Key);
      entry = { value: open(), isIdle: false };
    }
    entry.isIdle = false;
    if (entry !== this.#newest) {
      this.#entries.delete(key);
      this.#entries.set(key, entry);
      this.#newest = entry;
    }
    return entry.value;
  }

  close(key: Key): void {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    if (entry) this.#close(entry.value);
  }

  /** Forgets it without closing it. */
  take(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    return entry?.value;
  }

  closeWhere(test: (key: Key) => boolean): void {
    for (const key of this.#entries.keys()) if (test(key)) this.close(key);
  }

  /** Closes what has not been used since the call before. */
  closeIdle(): void {
    for (const [key, entry] of this.#entries) {
      if (entry.isIdle) this.close(key);
      entry.isIdle = true;
    }
  }
}
