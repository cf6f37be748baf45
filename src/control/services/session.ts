// One call's view of the active controller: the released image to read, and the Kafka handlers to change it with.
import { OperatorError } from "../../base/errors.ts";
import type { Controller } from "../../controller/controller.ts";
import { type Leadership, notController } from "../../controller/leadership.ts";
import type { Image, Topic } from "../../metadata/image.ts";
import type { Dispatch, Peer } from "../../network/dispatch.ts";
import type { SecurityProtocol } from "../../network/identity.ts";
import { wholeFrame } from "../../network/reply.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../../protocol/headers.ts";
import type { Api } from "../../protocol/message.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { DecodeError, Reader } from "../../protocol/reader.ts";
import type { Decoded, Draft, Shape } from "../../protocol/schema.ts";
import { Writer } from "../../protocol/writer.ts";
import type { Authorizer, Caller } from "../../security/acls/authorizer.ts";
import type { ControlCall } from "../service.ts";
import { invalidRequest } from "./results.ts";

const CLIENT_ID = "pontoon-control";

export interface AdminHost {
  readonly controller: Controller;
  /** That of the controller's own listener, which authorizes each request by its peer. */
  readonly dispatch: Dispatch;
  readonly authorizer: Authorizer | undefined;
  /** SSL if the port has TLS. */
  readonly securityProtocol: SecurityProtocol;
  /** False while the image does not describe the cluster, as before a takeover. */
  readonly isCurrent: (image: Image) => boolean;
}

export type OpenSession = (call: ControlCall) => Session;

export class Session {
  readonly leadership: Leadership;
  /** The released one, as the call began. */
  readonly image: Image;
  readonly #dispatch: Dispatch;
  readonly #peer: Peer;
  /** Undefined if there is no authorizer. */
  readonly #rights: Caller | undefined;

  constructor(
    { controller, dispatch, authorizer, securityProtocol, isCurrent }: AdminHost,
    { caller, gone }: ControlCall,
  ) {
    this.leadership = controller.active();
    this.image = controller.ledger.released;
    if (!isCurrent(this.image)) {
      throw new OperatorError(
        "Pontoon is not this cluster's controller now, so it neither knows nor changes what is in it.",
        "Use Kafka's own tools until `pontoon migrate start` has succeeded. See `pontoon migrate status`.",
        "refused",
      );
    }
    this.#dispatch = dispatch;
    this.#peer = { ...caller, gone, listenerName: "PONTOON_CONTROL", securityProtocol, holdBack: () => {} };
    this.#rights = authorizer?.callerOf(this.#peer);
    if (this.#rights?.isJudgeable === false) throw notController("The ACLs are not loaded yet.");
  }

  /** No ACL can hide anything from this caller. */
  get isUnrestricted(): boolean {
    return this.#rights?.isSuperUser ?? true;
  }

  /** The released image as it is now. After `call`, it has all that the reply rested on. */
  latest(): Image {
    return this.leadership.ledger.released;
  }

  mayDescribe(topic: string): boolean {
    return this.#rights?.has(AclOperation.DESCRIBE, AclResourceType.TOPIC, topic) ?? true;
  }

  /** Without a topic, those of brokers. */
  mayDescribeConfigs(topic: string | undefined): boolean {
    if (!this.#rights) return true;
    return topic === undefined
      ? this.#rights.hasOnCluster(AclOperation.DESCRIBE_CONFIGS)
      : this.#rights.has(AclOperation.DESCRIBE_CONFIGS, AclResourceType.TOPIC, topic);
  }

  /** As in Kafka, a caller that may not describe a topic does not learn whether it exists. */
  lookUp(name: string): { topic?: Topic; errorCode: number; errorMessage?: string } {
    if (this.#rights?.may(AclOperation.DESCRIBE, AclResourceType.TOPIC, name) === false) {
      return { errorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED };
    }
    const topic = this.image.topics.get(name);
    if (topic) return { topic, errorCode: ErrorCode.NONE };
    return { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, errorMessage: "There is no such topic." };
  }

  /** Sends the request as a Kafka client of the caller's principal would, but within the process. */
  async call<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: NoInfer<Draft<Request>>,
  ): Promise<Decoded<Response>> {
    const apiVersion = api.versions.max;
    const writer = new Writer();
    writeRequestHeader(writer, api, { apiVersion, correlationId: 0, clientId: CLIENT_ID });
    try {
      api.request.write(writer, request, apiVersion);
    } catch (error) {
      throw error instanceof RangeError ? unfit(error) : error;
    }
    let reply: Buffer;
    try {
      reply = await wholeFrame(await this.#dispatch(writer.finish(), this.#peer));
    } catch (error) {
      throw error instanceof DecodeError ? unfit(error) : error;
    }
    const reader = new Reader(reply);
    readResponseHeader(reader, api, apiVersion);
    return api.response.read(reader, apiVersion);
  }
}

function unfit({ message }: Error): Error {
  return invalidRequest(`The request does not fit Kafka's protocol: ${message}.`, "Use a smaller value.");
}
