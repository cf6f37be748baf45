/** Values by topic and partition, with no key to build for a look-up. */
export class PartitionMap<T> {
  readonly #topics = new Map<string, Map<number, T>>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get(topic: string, index: number): T | undefined {
    return this.#topics.get(topic)?.get(index);
  }

  set(topic: string, index: number, value: T): void {
    const partitions = this.#topics.get(topic) ?? new Map<number, T>();
    if (!partitions.has(index)) this.#size++;
    this.#topics.set(topic, partitions.set(index, value));
  }

  delete(topic: string, index: number): void {
    const partitions = this.#topics.get(topic);
    if (partitions?.delete(index)) this.#size--;
    if (partitions?.size === 0) this.#topics.delete(topic);
  }

  *values(): Generator<T> {
    for (const partitions of this.#topics.values()) yield* partitions.values();
  }
}
