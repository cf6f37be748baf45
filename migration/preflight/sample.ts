const MAX_LISTED = 10;

/** Counts all that it is given and keeps the first few, so that a finding stays short on a cluster of any size. */
export class Sample {
  readonly #listed: string[] = [];
  #count = 0;

  static of(items: Iterable<string | number>): Sample {
    const sample = new Sample();
    for (const item of items) sample.add(String(item));
    return sample;
  }

  get count(): number {
    return this.#count;
  }

  add(item: string): void {
    if (this.#count++ < MAX_LISTED) this.#listed.push(item);
  }

  toString(): string {
    const rest = this.#count - this.#listed.length;
    const separator = this.#listed.some((item) => item.includes(", ")) ? "; " : ", ";
    return this.#listed.join(separator) + (rest > 0 ? ` and ${rest} more` : "");
  }
}
