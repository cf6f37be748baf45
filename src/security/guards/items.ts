// Most requests are a list whose items are allowed or refused one by one.
import type { Answer } from "../../network/intercept.ts";
import type { Decoded, Draft, Shape } from "../../protocol/schema.ts";
import type { Denial, Judging } from "./guard.ts";

type ItemOf<List> = NonNullable<List> extends readonly (infer Item)[] ? Item : never;

export interface ItemRule<
  Request extends Shape,
  Response extends Shape,
  Items extends keyof Request,
  Results extends keyof Response,
> {
  /** The request's list, and the response's. */
  readonly items: Items;
  readonly results: Results;
  judge(item: ItemOf<Decoded<Request>[Items]>): Denial | undefined;
  refuse(item: ItemOf<Decoded<Request>[Items]>, denial: Denial): ItemOf<Draft<Response>[Results]>;
  /** For what the handler says of an item that was allowed. */
  amend?(result: ItemOf<Draft<Response>[Results]>): ItemOf<Draft<Response>[Results]>;
}

/** Passes on the items that are allowed, and adds a result for each of the others. */
export function byItem<
  Request extends Shape,
  Response extends Shape,
  Items extends keyof Request,
  Results extends keyof Response,
>(
  request: NoInfer<Decoded<Request>>,
  { pass }: Judging<Request, Response>,
  { items, results, judge, refuse, amend }: ItemRule<Request, Response, Items, Results>,
): Draft<Response> | Promise<Answer<Response>> {
  type Item = ItemOf<Decoded<Request>[Items]>;
  type Result = ItemOf<Draft<Response>[Results]>;
  const allowed: Item[] = [];
  const refusals: Result[] = [];
  for (const item of (request[items] ?? []) as readonly Item[]) {
    const denial = judge(item);
    if (denial) refusals.push(refuse(item, denial));
    else allowed.push(item);
  }
  const complete = (response: Draft<Response>): Draft<Response> => {
    const served = (response[results] ?? []) as readonly Result[];
    return { ...response, [results]: [...(amend ? served.map(amend) : served), ...refusals] };
  };
  if (refusals.length === 0) return pass(request, amend && complete);
  return allowed.length === 0 ? complete({}) : pass({ ...request, [items]: allowed }, complete);
}

interface TopicPartitions {
  readonly name: string;
  readonly partitions: readonly { readonly partitionIndex: number }[];
}

/** The result that several APIs give for a topic. */
export function refusedPartitions({ name, partitions }: TopicPartitions, { errorCode }: Denial): TopicPartitions {
  return { name, partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })) };
}
