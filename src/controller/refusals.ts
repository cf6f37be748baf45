import type { Image } from "../metadata/image.ts";

/** Past this many ids, the oldest refusal is forgotten. */
const MAX_KEPT = 1_000;
const MAX_REASON_LENGTH = 500;

export function wrongClusterReason(theirs: string, ours: string): string {
  return `The broker's meta.properties names cluster ${theirs}, but the controllers run ${ours}.`;
}

/** Why each broker's last attempt to register failed. It is what tells a misconfigured broker from one that is down. */
export class Refusals {
  readonly #byBroker = new Map<number, { readonly reason: string; readonly epoch: bigint | undefined }>();

  /** False if that was known already. A refused broker asks again several times a second. */
  note(image: Image, brokerId: number, text: string): boolean {
    const reason = text.slice(0, MAX_REASON_LENGTH);
    const isNews = this.reasonFor(image, brokerId) !== reason;
    this.#byBroker.delete(brokerId);
    this.#byBroker.set(brokerId, { reason, epoch: image.brokers.get(brokerId)?.epoch });
    const [oldest] = this.#byBroker.keys();
    if (oldest !== undefined && this.#byBroker.size > MAX_KEPT) this.#byBroker.delete(oldest);
    return isNews;
  }

  /** Undefined too if the broker has registered since. */
  reasonFor(image: Image, brokerId: number): string | undefined {
    const refusal = this.#byBroker.get(brokerId);
    return refusal?.epoch === image.brokers.get(brokerId)?.epoch ? refusal?.reason : undefined;
  }
}
