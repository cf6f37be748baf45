// `pontoon rehearse --copy-of`.

import { type CopyReport, type CopyRequest, rehearseOnCopy } from "../migration/rehearsal/copy.ts";
import { Settings } from "../src/base/settings.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { stepProgress } from "./live.ts";
import { renderFindings } from "./migrate/findings.ts";
import { type JaasFlags, withJaas } from "./migrate/jaas.ts";
import { renderDifferences } from "./migrate/verify.ts";
import { settingsOf } from "./migrate/zookeeper-verb.ts";
import { count, progress, report, table } from "./output.ts";

interface Flags extends Omit<CopyRequest, "settings" | "allowDown">, JaasFlags {
  readonly config?: string;
  readonly allowDown?: readonly number[];
  readonly json?: boolean;
}

export async function rehearseCopy(zookeeper: string, flags: Flags): Promise<void> {
  const address = await settingsOf({ zookeeper });
  const settings = withJaas(
    flags.config === undefined ? address : Settings.fromFile(flags.config, address.properties),
    flags,
  );
  const { kafkaHome, zookeeperRelease, allowDown = [] } = flags;
  const shown = stepProgress();
  const options = { ...shown, keep: process.env["PONTOON_KEEP"] === "1" };
  const result = await rehearseOnCopy({ settings, allowDown, kafkaHome, zookeeperRelease }, options).finally(
    shown.close,
  );
  const { failure } = result;
  if (failure) progress(...`Error: ${failure.message}`.split("\n"), `Fix: ${failure.fix}`);
  report(flags, result, renderCopy(result));
  if (!result.passed) process.exitCode = EXIT_CODES.failed;
}

function renderCopy({ passed, clusterId, preflight, znodesCopied, importMs, verify }: CopyReport): string[] {
  const compared =
    verify && `${count(verify.topicsCompared, "topic")} and ${count(verify.partitionsCompared, "partition")}`;
  return [
    "",
    ...renderFindings(preflight),
    "",
    ...(verify ? renderDifferences(verify) : []),
    ...table([
      ["Copied", znodesCopied === null ? "failed" : count(znodesCopied, "znode")],
      ["Import", importMs === null ? "not done" : `${(importMs / 1000).toFixed(1)} s, on one controller`],
      [
        "Verify",
        verify
          ? `${verify.passed ? "passed" : "failed"}: ${count(verify.differenceCount, "difference")} in ${compared}`
          : "not done",
      ],
    ]),
    "",
    `The rehearsal on a copy of cluster ${clusterId} ${passed ? "passed" : "FAILED"}.`,
  ];
}
