// A broker's quotas on bytes and on request time. A client that is over one is told for how long, and its connection
// starts no other request until then.
import type { Call, Route } from "../../network/dispatch.ts";
import { amended, type Handler, intercept } from "../../network/intercept.ts";
import type { Api, ResponseDraft } from "../../protocol/message.ts";
import { AddPartitionsToTxn, FIRST_BROKER_VERSION } from "../../protocol/messages/add-partitions-to-txn.ts";
import { QuotaKey } from "../../protocol/messages/client-quotas.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../protocol/messages/write-txn-markers.ts";
import type { Shape } from "../../protocol/schema.ts";
import { BROKER_GUARDS } from "../guards/guarded.ts";
import { isFollowerFetch } from "../guards/records.ts";
import { type Allowance, ClientQuotas, type QuotaOptions } from "./client-quotas.ts";

type FetchResponse = ResponseDraft<typeof Fetch>;
type FetchHandler = Handler<typeof Fetch.request.shape, typeof Fetch.response.shape>;
type ProduceHandler = Handler<typeof Produce.request.shape, typeof Produce.response.shape>;

/** A millisecond of work is this many percent of one second. */
const PERCENT_PER_MS = 0.1;
/** About what a partition adds to a frame besides its records. */
const PARTITION_OVERHEAD_BYTES = 40;
const NO_RECORDS = Buffer.alloc(0);

export class Throttle {
  readonly #options: QuotaOptions;
  readonly #quotas: ClientQuotas;

  constructor(options: QuotaOptions) {
    this.#options = options;
    this.#quotas = new ClientQuotas(options);
  }

  /** While the cluster has no quotas, requests go straight to their routes. */
  around(routes: readonly Route[]): Route[] {
    return routes.map((route) => {
      const api = BROKER_GUARDS.get(route.key)?.api;
      if (!api || api.key === WriteTxnMarkers.key) return route;
      const metered = this.#metered(route, api);
      return { ...route, serve: (body, call) => (this.#quotas.isEmpty ? route : metered).serve(body, call) };
    });
  }

  #metered(route: Route, api: Api): Route {
    if (api.key === Produce.key) return intercept(route, Produce, (next) => this.#produce(next));
    if (api.key === Fetch.key) return intercept(route, Fetch, (next) => this.#fetch(next));
    return intercept(
      route,
      api,
      (next): Handler<Shape, Shape> =>
        async (request, call) => {
          const isBrokers = api.key === AddPartitionsToTxn.key && call.header.apiVersion >= FIRST_BROKER_VERSION;
          if (isBrokers) return next(request, call);
          const answer = await this.#timed(call, () => next(request, call));
          // The controller may have throttled a request that was forwarded to it.
          return amended(answer, (response) => this.#held(response, call, Number(response["throttleTimeMs"] ?? 0)));
        },
    );
  }

  #produce(next: ProduceHandler): ProduceHandler {
    return async (request, call) => {
      const nowMs = this.#options.clock.nowMs();
      const allowance = this.#quotas.allowanceOf(QuotaKey.PRODUCE, call);
      allowance?.meter.record(sizeOf(request.topicData.flatMap(({ partitionData }) => partitionData)), nowMs);
      const bytesThrottleMs = allowance?.meter.throttleMs(allowance.perSecond, nowMs) ?? 0;
      // At once, since the connection goes on to its next request while this one waits for replication.
      if (bytesThrottleMs > 0) call.peer.holdBack(bytesThrottleMs);
      if (request.acks === 0) return next(request, call);
      const answer = await this.#timed(call, () => next(request, call));
      const { throttleTimeMs } = this.#held({}, call, bytesThrottleMs);
      return amended(answer, (response) => ({ ...response, throttleTimeMs }));
    };
  }

  #fetch(next: FetchHandler): FetchHandler {
    return async (request, call) => {
      if (isFollowerFetch(request)) return next(request, call);
      const { count, sizeMs } = this.#options.windows;
      const allowance = this.#quotas.allowanceOf(QuotaKey.FETCH, call);
      // A larger reply would be over the quota all by itself.
      const burstBytes = allowance ? (allowance.perSecond * Math.max(count - 1, 1) * sizeMs) / 1000 : Infinity;
      const capped = { ...request, maxBytes: Math.min(request.maxBytes, Math.floor(burstBytes)) };
      const answer = await this.#timed(call, () => next(capped, call));
      return amended(answer, (response) => {
        const charged = allowance ? this.#charged(response, allowance) : response;
        return this.#held(charged, call, charged.throttleTimeMs ?? 0);
      });
    };
  }

  /** A reply that is over the quota goes without its records, so a new connection gains a consumer nothing. */
  #charged(response: FetchResponse, { meter, perSecond }: Allowance): FetchResponse {
    const nowMs = this.#options.clock.nowMs();
    const topics = response.responses ?? [];
    const sizeBytes = sizeOf(topics.flatMap(({ partitions = [] }) => partitions));
    const wasUnder = meter.throttleMs(perSecond, nowMs) === 0;
    meter.record(sizeBytes, nowMs);
    const throttleTimeMs = meter.throttleMs(perSecond, nowMs);
    // One batch can be more than the windows allow. It would never be sent, so it goes, and is paid for afterwards.
    const isUnaffordable =
      1000 * sizeBytes > perSecond * (this.#options.windows.count - 1) * this.#options.windows.sizeMs;
    if (throttleTimeMs === 0 || (wasUnder && isUnaffordable)) return { ...response, throttleTimeMs };
    meter.record(-sizeBytes, nowMs);
    const responses = topics.map((topic) => ({
      ...topic,
      partitions: topic.partitions?.map((partition) => ({ ...partition, records: NO_RECORDS })),
    }));
    return { ...response, responses, throttleTimeMs };
  }

  /** Only the time until the handler first waits is its own: after that, the thread serves others. */
  #timed<Result>(call: Call, work: () => Result): Result {
    const { clock } = this.#options;
    const allowance = this.#quotas.allowanceOf(QuotaKey.REQUEST, call);
    if (!allowance) return work();
    const startMs = clock.nowMs();
    const result = work();
    const endMs = clock.nowMs();
    allowance.meter.record((endMs - startMs) * PERCENT_PER_MS, endMs);
    return result;
  }

  /** As in Kafka, request time holds a client back for one window at most, so that a pause does not stop it for long. */
  #held<Response>(response: Response, call: Call, otherMs: number): Response & { readonly throttleTimeMs: number } {
    const { clock, windows } = this.#options;
    const allowance = this.#quotas.allowanceOf(QuotaKey.REQUEST, call);
    const requestMs = allowance?.meter.throttleMs(allowance.perSecond, clock.nowMs()) ?? 0;
    const throttleTimeMs = Math.max(otherMs, Math.min(requestMs, windows.sizeMs));
    if (throttleTimeMs > 0) call.peer.holdBack(throttleTimeMs);
    return { ...response, throttleTimeMs };
  }
}

function sizeOf(partitions: readonly { readonly records?: Buffer | null }[]): number {
  return partitions.reduce((sum, { records }) => sum + PARTITION_OVERHEAD_BYTES + (records?.length ?? 0), 0);
}
