import { type Route, route } from "../network/dispatch.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import type { Api } from "../protocol/message.ts";
import { DescribeAcls } from "../protocol/messages/acls.ts";
import { DescribeClientQuotas } from "../protocol/messages/client-quotas.ts";
import { DescribeDelegationToken } from "../protocol/messages/delegation-tokens.ts";
import { DescribeUserScramCredentials } from "../protocol/messages/scram-credentials.ts";
import type { Decoded, Draft, Field, Shape } from "../protocol/schema.ts";
import {
  type AccessView,
  describeAcls,
  describeClientQuotas,
  describeCredentials,
  describeTokens,
} from "./describe-access.ts";

/** Throws a KafkaError if the node cannot say just now. */
export type AccessSource = () => Omit<AccessView, "principal">;

/** Each makes the route of one of the APIs that describe ACLs, quotas, credentials and tokens. */
export const ACCESS_READS: readonly ((source: AccessSource) => Route)[] = [
  reading(DescribeAcls, describeAcls),
  reading(DescribeClientQuotas, describeClientQuotas),
  reading(DescribeUserScramCredentials, describeCredentials),
  reading(DescribeDelegationToken, describeTokens),
];

function reading<Request extends Shape, Response extends Shape & { readonly errorCode: Field<number> }>(
  api: Api<Request, Response>,
  describe: NoInfer<(request: Decoded<Request>, view: AccessView) => Draft<Response>>,
): (source: AccessSource) => Route {
  return (source) =>
    route(api, (request, { peer }) => {
      try {
        return describe(request, { ...source(), principal: peer.principal });
      } catch (error) {
        if (!(error instanceof KafkaError)) throw error;
        return { errorCode: error.code, errorMessage: error.message } as Draft<Response>;
      }
    });
}
