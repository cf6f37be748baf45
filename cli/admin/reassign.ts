import { Command, InvalidArgumentError, Option } from "commander";
import { delay, systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import type { AdminClient } from "../../src/control/admin-client.ts";
import type { Move, Partition, Result } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { parseNodeIds } from "../options.ts";
import { count, progress } from "../output.ts";
import { deadlineOf, LONG_TIMEOUT_SECONDS, progressLog, type RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { nameOf, type Selection, select, withSelection } from "./selection.ts";
import { changingVerb, collect, connect, itemLines, natural, readingVerb, reportResults } from "./verb.ts";

const POLL_MS = 500;
/** For more topics than this, one walk of all partitions takes fewer calls. */
const MAX_TOPICS_ONE_BY_ONE = 50;
const UNITS = ["", "K", "M", "G"];
const LIFT = "pontoon partitions reassign throttle off";

const MOVING: Listing<Partition> = {
  name: "reassignments",
  columns: {
    TOPIC: ({ topic }) => topic,
    PARTITION: ({ partition }) => partition,
    FROM: originOf,
    TO: targetOf,
    "IN-SYNC": ({ isr }) => isr,
    "WAITING-FOR": (moving) => targetOf(moving).filter((id) => !moving.isr.includes(id)),
  },
};

interface StartFlags extends RemoteFlags, Partial<Move> {
  readonly file?: string;
  readonly throttle?: number;
  readonly wait?: boolean;
}

export function reassignCommand(): Command {
  const file = new Option("--file <FILE>", "a plan in the JSON of kafka-reassign-partitions; - is stdin");
  return new Command("reassign")
    .description("move partitions between brokers")
    .addCommand(
      changingVerb(
        "start",
        "start moving partitions",
        "pontoon partitions reassign start --topic orders --partition 0 --replicas 2,3,4",
        "pontoon partitions reassign start --file plan.json --throttle 50M --wait",
      )
        .addOption(file.conflicts(["topic", "partition", "replicas"]))
        .option("--topic <NAME>", "in place of a plan, move one partition of this topic")
        .option("--partition <NUMBER>", "which one", natural)
        .option("--replicas <ID,...>", "its new brokers, the preferred leader first", parseNodeIds)
        .option("--throttle <RATE>", "bytes per second for each broker, such as 50M", parseRate)
        .option("--wait", `wait for the end, by default for ${LONG_TIMEOUT_SECONDS} s, then lift this --throttle`)
        .action((flags: StartFlags, command: Command) => {
          const isLong = flags.wait && command.getOptionValueSource("timeout") === "default";
          return start(isLong ? { ...flags, timeout: LONG_TIMEOUT_SECONDS } : flags);
        }),
    )
    .addCommand(
      readingVerb("list", "list the partitions that are moving", "pontoon partitions reassign list").action(
        async (flags) => reportList(flags, MOVING, (await connect(flags)).listPartitions({ reassigning: true })),
      ),
    )
    .addCommand(
      withSelection(
        changingVerb(
          "cancel",
          "put moving partitions back where they were",
          "pontoon partitions reassign cancel --all",
        ),
      ).action(cancel),
    )
    .addCommand(
      changingVerb("throttle", "limit the moves that are running", "pontoon partitions reassign throttle 100M", LIFT)
        .argument("<rate>", "bytes per second for each broker; off lifts every limit", parseRate)
        .action(throttle),
    );
}

function parseRate(text: string): number {
  if (text === "off") return 0;
  const [, amount, unit = ""] = /^(\d+)([KMG]?)$/i.exec(text) ?? [];
  const rate = Number(amount) * 1024 ** UNITS.indexOf(unit.toUpperCase());
  if (rate > 0 && Number.isSafeInteger(rate)) return rate;
  throw new InvalidArgumentError("Give bytes per second, with K, M or G for powers of 1024, or off.");
}

function originOf({ replicas, adding }: Partition): number[] {
  return replicas.filter((id) => !adding.includes(id));
}

function targetOf({ replicas, removing }: Partition): number[] {
  return replicas.filter((id) => !removing.includes(id));
}

async function movesOf({ file, topic, partition, replicas }: StartFlags): Promise<Move[]> {
  if (file !== undefined) return (await import("./plan.ts")).readPlan(file);
  if (topic !== undefined && partition !== undefined && replicas) return [{ topic, partition, replicas }];
  throw new OperatorError("No move is given.", "Give --file, or --topic with --partition and --replicas.", "usage");
}

async function start(flags: StartFlags): Promise<void> {
  const moves = await movesOf(flags);
  const client = await connect(flags);
  const before = await statesOf(client, moves);
  const line = (move: Move): string => {
    const now = before.get(nameOf(move));
    const shrinks = now && move.replicas.length < originOf(now).length ? " (fewer replicas)" : "";
    return `${nameOf(move)}: ${now ? originOf(now) : "(unknown)"} -> ${move.replicas}${shrinks}`;
  };
  const limit = flags.throttle ? `at up to ${flags.throttle} bytes per second for each broker` : "with no new throttle";
  if (moves.length > 0) {
    await confirm(flags, [`${count(moves.length, "partition")} will move, ${limit}:`, ...itemLines(moves, line)]);
  }
  const started = await client.reassign(moves, { throttleBytesPerSecond: flags.throttle });
  const results = flags.wait ? await finished(client, moves, started, flags) : started;
  const topics = [...new Set(moves.map(({ topic }) => topic))];
  const lifted = flags.throttle && flags.wait ? await liftUnlessNeeded(client, topics) : undefined;
  reportResults(flags, [...results, ...(lifted?.filter(({ ok }) => !ok) ?? [])], flags.wait ? "moved" : "started");
  if (flags.throttle && !lifted) progress(`Any throttle stays. Once nothing moves, lift it with \`${LIFT}\`.`);
}

/** Undefined if someone else's move in one of these topics still relies on it. */
async function liftUnlessNeeded(client: AdminClient, topics: string[]): Promise<Result[] | undefined> {
  const ours = new Set(topics);
  for await (const { topic } of client.listPartitions({ reassigning: true })) if (ours.has(topic)) return undefined;
  return topics.length > 0 ? client.throttleReassignments(0, { topics }) : [];
}

/** The results, once every move that started has ended. */
async function finished(client: AdminClient, moves: Move[], started: Result[], flags: RemoteFlags): Promise<Result[]> {
  const deadlineMs = deadlineOf(flags);
  const running = new Set(started.filter(({ ok }) => ok).map(({ item }) => item));
  const show = progressLog();
  for (;;) {
    const left = (await collect(client.listPartitions({ reassigning: true }))).filter((each) =>
      running.has(nameOf(each)),
    );
    if (left.length === 0) break;
    const state = `${count(left.length, "partition")} of ${running.size} still to move.`;
    if (systemClock.nowMs() >= deadlineMs) {
      const fix = "The moves go on, under any throttle. Follow them with `pontoon partitions reassign list`.";
      throw new OperatorError(`The timeout came with ${state}`, fix, "timeout");
    }
    show(state);
    await delay(systemClock, POLL_MS);
  }
  const after = await statesOf(client, moves);
  const astray = new Set(
    moves.filter((move) => `${after.get(nameOf(move))?.replicas}` !== `${move.replicas}`).map(nameOf),
  );
  const failure = { ok: false, error: "NO_REASSIGNMENT_IN_PROGRESS", message: "It was cancelled, or sent elsewhere." };
  return started.map((result) => (result.ok && astray.has(result.item) ? { ...result, ...failure } : result));
}

async function statesOf(client: AdminClient, moves: readonly Move[]): Promise<Map<string, Partition>> {
  const wanted = new Set(moves.map(nameOf));
  const { topics } = await client.describeTopics([...new Set(moves.map(({ topic }) => topic))]);
  const states = new Map<string, Partition>();
  for (const topic of topics.length > MAX_TOPICS_ONE_BY_ONE ? [undefined] : topics.map(({ name }) => name)) {
    for await (const each of client.listPartitions({ topic }))
      if (wanted.has(nameOf(each))) states.set(nameOf(each), each);
  }
  return states;
}

async function cancel(flags: RemoteFlags & Selection): Promise<void> {
  const client = await connect(flags);
  const moving = await select(client, flags, { reassigning: true });
  if (moving.length > 0) {
    await confirm(flags, [
      `${count(moving.length, "move")} will be cancelled. Any throttle stays until \`${LIFT}\`:`,
      ...itemLines(
        moving,
        (each) => `${nameOf(each)}: stays on ${originOf(each)}, and does not go to ${targetOf(each)}`,
      ),
    ]);
  }
  reportResults(flags, await client.cancelReassignments(moving), "cancelled");
}

async function throttle(rate: number, flags: RemoteFlags): Promise<void> {
  const client = await connect(flags);
  await confirm(flags, [
    rate === 0
      ? "Every replication throttle will be removed, from all brokers and topics."
      : `The moves that are running will be limited to ${rate} bytes per second for each broker.`,
  ]);
  reportResults(flags, await client.throttleReassignments(rate), rate === 0 ? "lifted" : "throttled");
}
