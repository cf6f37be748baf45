import { MAX_WATCHERS as MAX_STATUS_WATCHERS } from "../../../migration/phases/service.ts";
import { IDLE_TIMEOUT_MS, MAX_UNANSWERED_REQUESTS } from "../../../src/console/http.ts";
import { MAX_BODY_BYTES } from "../../../src/console/rpc.ts";
import { MAX_CALLS_PER_CONNECTION, MAX_MESSAGE_BYTES } from "../../../src/control/grpc-server.ts";
import { MAX_OPEN_CALLS } from "../../../src/control/open-calls.ts";
import { MAX_CHANGES, MAX_KEYS } from "../../../src/control/services/history.ts";
import { MAX_PAGE_SIZE } from "../../../src/control/services/paging.ts";
import { MAX_WATCHERS } from "../../../src/control/services/watch.ts";
import { MAX_STRANGERS } from "../../../src/network/admission.ts";
import { STALL_TIMEOUT_MS } from "../../../src/network/byte-budget.ts";
import {
  COSTLY_APIS,
  MAX_COSTLY_ENTRIES,
  MAX_FETCH_ENTRIES,
  MAX_REQUEST_ENTRIES,
} from "../../../src/network/entry-limits.ts";
import { DEFAULT_LIMITS } from "../../../src/network/limits.ts";
import { REPLY_SLICE_BYTES } from "../../../src/network/reply-sender.ts";
import { MAX_CONNECTIONS, RESERVED_CONNECTIONS, RESERVED_FILES } from "../../../src/network/seats.ts";
import { MAX_OWED_REPLIES, READ_AHEAD_BYTES } from "../../../src/network/serve-connection.ts";
import { SLICE_MS } from "../../../src/network/turns.ts";
import { MAX_STRING_BYTES } from "../../../src/protocol/schema.ts";
import * as callers from "../../../src/security/callers/listener.ts";
import { MAX_WAITING } from "../../../src/security/callers/passwords.ts";
import { DEFAULT_LOGIN_FRAME_BYTES, DEFAULT_LOGIN_TIMEOUT_MS } from "../../../src/security/load-guards.ts";
import { count, type Row, setting, size, time } from "./row.ts";

const CLOSED = "The connection is closed";
const FULL = "The oldest that has never made a request is closed, or else the new one";

export const CONNECTIONS: readonly Row[] = [
  [
    "On a node",
    setting("max.connections", count),
    `${FULL}. The quorum's listener is spared, and so is an inter-broker listener that is not the only one`,
  ],
  [
    "On a node, whatever is set",
    `${count(MAX_CONNECTIONS)}, or \`ulimit -n\` less ${count(RESERVED_FILES)} (less half, if that is fewer). Half of that with a gateway`,
    `The same. Those two listeners take ${count(RESERVED_CONNECTIONS)} more`,
  ],
  ["On one listener", "`listener.name.NAME.max.connections` (none)", FULL],
  [
    "From one address",
    `${setting("max.connections.per.ip", count)}, or \`max.connections.per.ip.overrides\``,
    "The new one is closed",
  ],
  ["Silence", setting("connections.max.idle.ms", time, DEFAULT_LIMITS.maxIdleMs), CLOSED],
  ["Waiting to log in, on one listener", count(MAX_STRANGERS), "The oldest is closed"],
  ["Time for TLS and SASL", setting("pontoon.login.timeout.ms", time, DEFAULT_LOGIN_TIMEOUT_MS), CLOSED],
  ["A request before the login", setting("sasl.server.max.receive.size", size, DEFAULT_LOGIN_FRAME_BYTES), CLOSED],
];

export const REQUESTS: readonly Row[] = [
  [
    "A request",
    setting("socket.request.max.bytes", size, DEFAULT_LIMITS.maxRequestBytes),
    `${CLOSED} as soon as the size is read`,
  ],
  [
    "Partitions, topics and other entries in one request",
    `${count(MAX_REQUEST_ENTRIES)}; in a Fetch, ${count(MAX_FETCH_ENTRIES)}`,
    CLOSED,
  ],
  [`The same, in ${COSTLY_APIS.map(({ name }) => name).join(", ")}`, count(MAX_COSTLY_ENTRIES), CLOSED],
  [
    "The same, for a controller or the gateway",
    `${count(MAX_COSTLY_ENTRIES)}, but for a broker's ISR changes and directory assignments`,
    `${CLOSED}, also by a broker that forwarded it. The controller logs the limit`,
  ],
  ["A string in a request", size(MAX_STRING_BYTES), `${CLOSED}, as in Kafka`],
  [
    "Requests in flight on a connection",
    `One is served, and ${MAX_OWED_REPLIES} wait for replicas. ${size(READ_AHEAD_BYTES)} or one request is read ahead`,
    "The connection is not read",
  ],
  [
    "Queued requests, on one listener",
    setting("queued.max.request.bytes", size, DEFAULT_LIMITS.queuedRequestBytes),
    `The connection with the oldest unfinished request is closed. While Produce requests fill an eighth, others of over ${size(READ_AHEAD_BYTES)} wait to be read`,
  ],
  [
    "Queued replies, on one listener",
    setting("pontoon.queued.max.response.bytes", size, DEFAULT_LIMITS.queuedResponseBytes),
    `The connection whose reply has stood still longest is closed. Consumers get smaller replies, and past half, no records. Past a quarter, one is closed that has not taken ${size(REPLY_SLICE_BYTES)} of its reply in ${time(STALL_TIMEOUT_MS)}`,
  ],
  [
    "One listener's time on the thread",
    `${time(SLICE_MS)} at a stretch, or one request`,
    "Its connections take turns. Heartbeats, fetches and votes have a line of their own",
  ],
];

export const OPERATORS: readonly Row[] = [
  ["Connections on each port", count(callers.MAX_CONNECTIONS), "The new one is closed"],
  ["Before a login, with TLS", `${time(callers.LOGIN_TIMEOUT_MS)} and ${size(callers.MAX_BYTES_BEFORE_LOGIN)}`, CLOSED],
  ["Passwords waiting to be checked", count(MAX_WAITING), "The call fails, and says to try again"],
  ["A gRPC request", size(MAX_MESSAGE_BYTES), "`RESOURCE_EXHAUSTED`"],
  ["gRPC calls on one connection", count(MAX_CALLS_PER_CONNECTION), "The next one waits"],
  [
    "gRPC calls in all",
    count(MAX_OPEN_CALLS),
    "The connection that has the most is closed, those without a login first",
  ],
  ["A page of a list", count(MAX_PAGE_SIZE), "The rest is on the next page"],
  [
    "Watch streams",
    `${MAX_WATCHERS} of \`WatchMetadata\`, and ${MAX_STATUS_WATCHERS} of \`WatchStatus\``,
    "The call fails, and names the limit",
  ],
  [
    "How far back `WatchMetadata` resumes",
    `${count(MAX_CHANGES)} changes or ${count(MAX_KEYS)} changed keys, since that controller started or loaded a snapshot`,
    "`OUT_OF_RANGE`; watch without an offset",
  ],
  ["An HTTP request's body", size(MAX_BODY_BYTES), "Status 400"],
  ["Unanswered HTTP requests on one connection", count(MAX_UNANSWERED_REQUESTS), CLOSED],
  ["Silence on the HTTP port", time(IDLE_TIMEOUT_MS), CLOSED],
];
