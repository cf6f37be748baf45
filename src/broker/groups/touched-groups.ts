/** The groups in which each producer's open transaction has offsets, so that a marker visits only those. */
export class TouchedGroups {
  readonly #byProducer = new Map<bigint, Set<string>>();

  add(producerId: bigint, groupId: string): void {
    this.#byProducer.set(producerId, (this.#byProducer.get(producerId) ?? new Set<string>()).add(groupId));
  }

  take(producerId: bigint): Iterable<string> {
    const groupIds = this.#byProducer.get(producerId) ?? [];
    this.#byProducer.delete(producerId);
    return groupIds;
  }
}
