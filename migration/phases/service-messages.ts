// MigrationService's definition, and its messages to and from the types of migration.ts.
import type { MigrationServiceDefinition } from "../../generated/pontoon/v1/MigrationService.ts";
import type { MigrationStatus__Output as StatusMessage } from "../../generated/pontoon/v1/MigrationStatus.ts";
import type { PreflightReport__Output as PreflightMessage } from "../../generated/pontoon/v1/PreflightReport.ts";
import type { VerifyReport__Output as VerifyMessage } from "../../generated/pontoon/v1/VerifyReport.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { clip, protos } from "../../src/control/proto.ts";
import type { Phase } from "../mirror/phase.ts";
import type { Finding, PreflightReport } from "../preflight/finding.ts";
import type { BrokerKind, MigrationStatus, VerifyReport } from "./migration.ts";

export const SERVICE_NAME = "pontoon.v1.MigrationService";
export const METHODS = protos()[SERVICE_NAME] as unknown as MigrationServiceDefinition;

const MAX_DIFFERENCE_CHARACTERS = 1_500;
/** Inside the 64 MiB that Pontoon's own client accepts. */
const MAX_DIFFERENCES_BYTES = 48 * 1024 * 1024;

const PHASE_NAMES = {
  zookeeper: "PHASE_ZOOKEEPER",
  importing: "PHASE_IMPORTING",
  bridged: "PHASE_BRIDGED",
  upgraded: "PHASE_UPGRADED",
  finalized: "PHASE_FINALIZED",
  "rolling-back": "PHASE_ROLLING_BACK",
} as const satisfies Record<Phase, string>;

const KIND_NAMES = {
  legacy: "BROKER_KIND_LEGACY",
  stock: "BROKER_KIND_STOCK",
  pontoon: "BROKER_KIND_PONTOON",
} as const satisfies Record<BrokerKind, string>;

const LEVEL_NAMES = {
  ok: "FINDING_LEVEL_OK",
  warning: "FINDING_LEVEL_WARNING",
  error: "FINDING_LEVEL_ERROR",
} as const satisfies Record<Finding["level"], string>;

export function encodeStatus(status: MigrationStatus): StatusMessage {
  return {
    ...status,
    phase: PHASE_NAMES[status.phase],
    brokers: status.brokers.map((broker) => ({ ...broker, kind: KIND_NAMES[broker.kind] })),
    targets: [...status.targets],
    closedTargets: [...status.closedTargets],
    mirrorLag: String(status.mirrorLag),
    directWrites: String(status.directWrites),
  };
}

export function decodeStatus(message: StatusMessage | null): MigrationStatus {
  if (!message) throw notUnderstood("no status");
  return {
    ...message,
    phase: decodeEnum(PHASE_NAMES, message.phase, "phase"),
    brokers: message.brokers.map((broker) => ({ ...broker, kind: decodeEnum(KIND_NAMES, broker.kind, "broker kind") })),
    mirrorLag: Number(message.mirrorLag),
    directWrites: Number(message.directWrites),
  };
}

export function encodePreflight({ passed, findings, targets }: PreflightReport): PreflightMessage {
  return {
    passed,
    findings: findings.map((finding) => ({ wanted: "", fix: "", ...finding, level: LEVEL_NAMES[finding.level] })),
    targets: [...targets],
  };
}

export function decodePreflight(message: PreflightMessage | null): PreflightReport {
  if (!message) throw notUnderstood("no report");
  const findings = message.findings.map(({ check, level: name, saw, wanted, fix }): Finding => {
    const level = decodeEnum(LEVEL_NAMES, name, "finding level");
    return level === "ok" ? { check, level, saw } : { check, level, saw, wanted, fix };
  });
  return { passed: message.passed, findings, targets: message.targets };
}

export function encodeVerify(report: VerifyReport): VerifyMessage {
  const differences: VerifyMessage["differences"] = [];
  let bytes = 0;
  for (const { path, inZooKeeper, inLog, node } of report.differences) {
    const [inZookeeper = "", logged = "", says = ""] = [inZooKeeper, inLog, node?.says ?? ""].map((text) =>
      clip(text, MAX_DIFFERENCE_CHARACTERS),
    );
    bytes += Buffer.byteLength(path + inZookeeper + logged + says);
    if (bytes > MAX_DIFFERENCES_BYTES) break;
    differences.push({ path, inZookeeper, inLog: logged, node: node ? { id: node.id, says } : null });
  }
  return {
    passed: report.passed,
    topicsCompared: String(report.topicsCompared),
    partitionsCompared: String(report.partitionsCompared),
    differenceCount: String(report.differenceCount),
    brokersCompared: report.brokersCompared,
    differences,
  };
}

export function decodeVerify(message: VerifyMessage | null): VerifyReport {
  if (!message) throw notUnderstood("no report");
  return {
    passed: message.passed,
    topicsCompared: Number(message.topicsCompared),
    partitionsCompared: Number(message.partitionsCompared),
    brokersCompared: message.brokersCompared,
    differenceCount: Number(message.differenceCount),
    differences: message.differences.map(({ path, inZookeeper, inLog, node }) => ({
      path,
      inZooKeeper: inZookeeper,
      inLog,
      ...(node && { node }),
    })),
  };
}

function decodeEnum<Value extends string>(names: Record<Value, string>, name: string, what: string): Value {
  const value = (Object.keys(names) as Value[]).find((candidate) => names[candidate] === name);
  if (value === undefined) throw notUnderstood(`an unknown ${what} (${name})`);
  return value;
}

function notUnderstood(what: string): OperatorError {
  return new OperatorError(
    `The controller's reply has ${what}.`,
    "Use the release of Pontoon that the controllers run.",
  );
}
