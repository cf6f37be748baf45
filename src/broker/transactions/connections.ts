// An EndTxn does not say which transaction it means. One that was delayed, while its producer gave up on the connection
// and went on over another, would end the next transaction half way. It can be known only by its connection.
import type { Peer } from "../../network/dispatch.ts";

/** For each connection. Past this, the earliest is forgotten. */
export const MAX_IDS = 1_000;

export class ProducerConnections {
  /** The connection that each id last used, for as long as that is open. */
  readonly #latest = new Map<string, AbortSignal>();
  /** The ids that each connection has carried, each with whether it has used another since. */
  readonly #carried = new WeakMap<AbortSignal, Map<string, boolean>>();

  /** The id's producer has been heard from over this connection. */
  note(transactionalId: string, { gone: connection }: Peer): void {
    const before = this.#latest.get(transactionalId);
    if (before === connection) return;
    if (before) this.#carried.get(before)?.set(transactionalId, true);
    this.#latest.delete(transactionalId);
    if (connection.aborted) return;
    this.#latest.set(transactionalId, connection);
    const ids = this.#idsOf(connection).set(transactionalId, false);
    const [earliest] = ids.keys();
    if (earliest !== undefined && ids.size > MAX_IDS) this.#forget(earliest, connection);
  }

  hasLeft(transactionalId: string, { gone: connection }: Peer): boolean {
    return connection.aborted || (this.#carried.get(connection)?.get(transactionalId) ?? false);
  }

  #idsOf(connection: AbortSignal): Map<string, boolean> {
    const known = this.#carried.get(connection);
    if (known) return known;
    const ids = new Map<string, boolean>();
    this.#carried.set(connection, ids);
    connection.addEventListener("abort", () => {
      for (const id of ids.keys()) this.#forget(id, connection);
    });
    return ids;
  }

  #forget(transactionalId: string, connection: AbortSignal): void {
    this.#carried.get(connection)?.delete(transactionalId);
    if (this.#latest.get(transactionalId) === connection) this.#latest.delete(transactionalId);
  }
}
