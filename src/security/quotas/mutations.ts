// The controller's quota on partitions created and deleted (KIP-599). A client that is new enough to know the error
// is refused while it is in debt. An older one is served, and held back.
import type { Image } from "../../metadata/image.ts";
import { topicById } from "../../metadata/image.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import type { Route } from "../../network/dispatch.ts";
import { amended, intercept } from "../../network/intercept.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { Api } from "../../protocol/message.ts";
import { QuotaKey } from "../../protocol/messages/client-quotas.ts";
import { CreatePartitions } from "../../protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../protocol/messages/delete-topics.ts";
import type { Decoded, Draft, Shape } from "../../protocol/schema.ts";
import type { QuotaOptions } from "./client-quotas.ts";
import { Meters, TokenBucket } from "./meters.ts";
import { limitOf } from "./precedence.ts";

export interface MutationOptions extends Omit<QuotaOptions, "quotas"> {
  readonly image: () => Image;
  readonly defaultPartitions: number;
}

/** One topic of a request. It costs nothing if the handler is sure to refuse it. */
interface Mutation {
  readonly item: unknown;
  readonly name: string | null;
  readonly topicId?: string;
  readonly partitions: number;
}

interface Result {
  readonly name?: string | null;
  readonly errorCode?: number;
}

interface Pricing<Request extends Shape, Response extends Shape> {
  readonly api: Api<Request, Response>;
  readonly firstStrictVersion: number;
  readonly results: keyof Response;
  mutationsOf(request: Decoded<Request>, options: MutationOptions): Mutation[];
}

const THROTTLED = {
  errorCode: ErrorCode.THROTTLING_QUOTA_EXCEEDED,
  errorMessage: `The client is over its ${QuotaKey.MUTATION}.`,
};

/** Brokers create their internal topics over the connections that carry ISR changes, so those are free. */
const CREATE_TOPICS: Pricing<typeof CreateTopics.request.shape, typeof CreateTopics.response.shape> = {
  api: CreateTopics,
  firstStrictVersion: 6,
  results: "topics",
  mutationsOf: ({ topics }, { image, defaultPartitions }) =>
    topics.map((item) => {
      const { name, assignments, numPartitions } = item;
      const asked = assignments.length || (numPartitions === -1 ? defaultPartitions : numPartitions);
      return { item, name, partitions: isInternalTopic(name) || image().topics.has(name) ? 0 : asked };
    }),
};

const CREATE_PARTITIONS: Pricing<typeof CreatePartitions.request.shape, typeof CreatePartitions.response.shape> = {
  api: CreatePartitions,
  firstStrictVersion: 3,
  results: "results",
  mutationsOf: ({ topics }, { image }) =>
    topics.map((item) => {
      const { name, count } = item;
      return { item, name, partitions: count - (image().topics.get(name)?.partitions.size ?? count) };
    }),
};

const DELETE_TOPICS: Pricing<typeof DeleteTopics.request.shape, typeof DeleteTopics.response.shape> = {
  api: DeleteTopics,
  firstStrictVersion: 5,
  results: "responses",
  mutationsOf: ({ topics, topicNames }, { image }) =>
    [...topics, ...topicNames].map((item) => {
      const { name, topicId } = typeof item === "string" ? { name: item, topicId: undefined } : item;
      const topic = name === null ? topicById(image(), topicId ?? "") : image().topics.get(name);
      return { item, name: topic?.name ?? name, topicId, partitions: topic?.partitions.size ?? 0 };
    }),
};

export class MutationQuota {
  readonly #options: MutationOptions;
  readonly #buckets: Meters<TokenBucket>;

  constructor(options: MutationOptions) {
    this.#options = options;
    this.#buckets = new Meters(() => new TokenBucket(options.windows));
  }

  around(routes: readonly Route[]): Route[] {
    return routes.map((route) => {
      if (route.key === CreateTopics.key) return this.#metered(route, CREATE_TOPICS);
      if (route.key === CreatePartitions.key) return this.#metered(route, CREATE_PARTITIONS);
      return route.key === DeleteTopics.key ? this.#metered(route, DELETE_TOPICS) : route;
    });
  }

  #metered<Request extends Shape, Response extends Shape>(route: Route, pricing: Pricing<Request, Response>): Route {
    const { image, clock } = this.#options;
    return intercept(route, pricing.api, (next) => async (request, call) => {
      const { peer, header } = call;
      const limit = limitOf(image().access.quotas, QuotaKey.MUTATION, peer.principal.name, header.clientId ?? "");
      const mutations = limit
        ? pricing.mutationsOf(request, this.#options).filter(({ partitions }) => partitions > 0)
        : [];
      if (!limit || mutations.length === 0) return next(request, call);

      const bucket = this.#buckets.of(limit.meterKey);
      const take = (partitions: number): void => bucket.take(partitions, limit.bound, clock.nowMs());
      const debtMs = (): number => bucket.throttleMs(limit.bound, clock.nowMs());
      const isStrict = header.apiVersion >= pricing.firstStrictVersion;
      const charged: Mutation[] = [];
      const refused: Mutation[] = [];
      for (const mutation of mutations) {
        const isRefused = isStrict && debtMs() > 0;
        if (!isRefused) take(mutation.partitions);
        (isRefused ? refused : charged).push(mutation);
      }

      // What was not done is not paid for.
      const refund = (results: readonly Result[]): void => {
        const done = new Set(results.flatMap(({ name, errorCode }) => (errorCode ? [] : [name])));
        for (const { name, partitions } of charged) if (!done.has(name)) take(-partitions);
      };
      const answer = await Promise.resolve(next(without(request, refused), call)).catch((error: unknown) => {
        refund([]);
        throw error;
      });
      return amended(answer, (response): Draft<Response> => {
        const results = (response[pricing.results] ?? []) as readonly Result[];
        refund(results);
        const throttleTimeMs = isStrict && refused.length === 0 ? 0 : debtMs();
        if (throttleTimeMs > 0) peer.holdBack(throttleTimeMs);
        const refusals = refused.map(({ name, topicId }) => ({ name, topicId, ...THROTTLED }));
        return { ...response, throttleTimeMs, [pricing.results]: [...results, ...refusals] };
      });
    });
  }
}

/** Takes the items out of whichever of the request's lists has them. */
function without<Request extends object>(request: Request, mutations: readonly Mutation[]): Request {
  const items = new Set(mutations.map(({ item }) => item));
  const kept = (field: unknown): unknown => (Array.isArray(field) ? field.filter((item) => !items.has(item)) : field);
  return Object.fromEntries(Object.entries(request).map(([name, field]) => [name, kept(field)])) as Request;
}
