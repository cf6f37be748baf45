// The most that a cluster may be asked to hold. What an import or the log brings is never refused.
import type { Image } from "../metadata/image.ts";
import { KafkaError } from "../protocol/error-codes.ts";

export const MAX_PARTITIONS_KEY = "pontoon.max.partitions";
export const MAX_TOPICS_KEY = "pontoon.max.topics";

export interface Size {
  readonly topics: number;
  readonly partitions: number;
}

/** The largest that has been tried. */
export const DEFAULT_MAX_SIZE: Size = { topics: 1_000_000, partitions: 10_000_000 };

/** For one request. Its items in one slice see the same image, which does not show what the earlier ones added. */
export class Capacity {
  readonly #max: Size;
  #image: Image | undefined;
  #topics = 0;
  #partitions = 0;

  constructor(max: Size) {
    this.#max = max;
  }

  /** Must be an item's last check, since it counts the item as added. */
  take(image: Image, { topics, partitions }: Size): void {
    if (image !== this.#image) {
      this.#image = image;
      this.#topics = image.topics.size;
      this.#partitions = image.partitionCount;
    }
    check("topic(s)", this.#topics, topics, this.#max.topics, MAX_TOPICS_KEY);
    check("partition(s)", this.#partitions, partitions, this.#max.partitions, MAX_PARTITIONS_KEY);
    this.#topics += topics;
    this.#partitions += partitions;
  }
}

function check(what: string, held: number, added: number, max: number, key: string): void {
  if (added === 0 || held + added <= max) return;
  const problem = `The cluster has ${held} ${what}, and ${added} more would pass its limit of ${max}.`;
  throw new KafkaError("POLICY_VIOLATION", `${problem} Delete topics, or raise ${key} on every controller.`);
}
