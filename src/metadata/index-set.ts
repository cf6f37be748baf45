const WORD_BITS = 32;

/** A set of partition indexes, as bits. That of a small topic is one number. */
export class IndexSet implements Iterable<number> {
  #size = 0;
  #firstWord = 0;
  #laterWords: Map<number, number> | undefined;

  get size(): number {
    return this.#size;
  }

  has(index: number): boolean {
    return (this.#word(Math.floor(index / WORD_BITS)) & (1 << index)) !== 0;
  }

  add(index: number): void {
    this.#addBits(Math.floor(index / WORD_BITS), 1 << index);
  }

  addAllBelow(end: number): void {
    for (let start = 0; start < end; start += WORD_BITS) {
      this.#addBits(start / WORD_BITS, end - start >= WORD_BITS ? -1 : ~(-1 << (end - start)));
    }
  }

  include(other: IndexSet): void {
    this.#addBits(0, other.#firstWord);
    if (other.#laterWords) for (const [number, bits] of other.#laterWords) this.#addBits(number, bits);
  }

  /** Of the indexes as they are now, in no promised order. */
  [Symbol.iterator](): Iterator<number> {
    const indexes: number[] = [];
    listBits(indexes, 0, this.#firstWord);
    if (this.#laterWords) for (const [number, bits] of this.#laterWords) listBits(indexes, number, bits);
    return indexes.values();
  }

  #word(number: number): number {
    return number === 0 ? this.#firstWord : (this.#laterWords?.get(number) ?? 0);
  }

  #addBits(number: number, bits: number): void {
    const before = this.#word(number);
    for (let added = bits & ~before; added !== 0; added &= added - 1) this.#size++;
    if (number === 0) this.#firstWord = before | bits;
    else this.#laterWords = (this.#laterWords ?? new Map()).set(number, before | bits);
  }
}

function listBits(indexes: number[], wordNumber: number, bits: number): void {
  for (let rest = bits; rest !== 0; rest &= rest - 1) {
    indexes.push(wordNumber * WORD_BITS + 31 - Math.clz32(rest & -rest));
  }
}
