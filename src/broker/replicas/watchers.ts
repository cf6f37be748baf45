/** Waits for the next change to one partition. The links are in the watcher, so that watching allocates nothing. */
export abstract class Watcher {
  /** The three belong to `Watchers`. */
  list: WatchList | undefined;
  previous: Watcher | undefined;
  next: Watcher | undefined;
  abstract readonly index: number;
  abstract onChange(): void;
}

/** A topic's first watcher for each partition. */
type WatchList = Map<number, Watcher>;

/** Lets a fetch hear of the few partitions that change, and do nothing for the rest. A watcher is told once. */
export class Watchers {
  readonly #topics = new Map<string, WatchList>();

  watch(topicName: string, watcher: Watcher): void {
    if (watcher.list) return;
    const list = this.#topics.get(topicName) ?? new Map<number, Watcher>();
    this.#topics.set(topicName, list);
    watcher.list = list;
    watcher.next = list.get(watcher.index);
    if (watcher.next) watcher.next.previous = watcher;
    list.set(watcher.index, watcher);
  }

  tell(topicName: string, index: number): void {
    const list = this.#topics.get(topicName);
    for (let watcher = list?.get(index); watcher; watcher = list?.get(index)) {
      unwatch(watcher);
      watcher.onChange();
    }
  }

  tellTopic(topicName: string): void {
    for (const index of this.#topics.get(topicName)?.keys() ?? []) this.tell(topicName, index);
    this.#topics.delete(topicName);
  }

  tellAll(): void {
    for (const topicName of this.#topics.keys()) this.tellTopic(topicName);
  }
}

export function unwatch(watcher: Watcher): void {
  const { list, previous, next, index } = watcher;
  if (next) next.previous = previous;
  if (previous) previous.next = next;
  else if (next) list?.set(index, next);
  else list?.delete(index);
  watcher.list = watcher.previous = watcher.next = undefined;
}
