import type { Finding, PreflightReport } from "../../migration/preflight/finding.ts";
import { count, table } from "../output.ts";

const LABELS: Record<Finding["level"], string> = { ok: "ok", warning: "WARNING", error: "ERROR" };
/** The worst come last, where the eye lands. */
const LEVELS = ["ok", "warning", "error"] as const;

export function renderFindings({ passed, findings, targets }: PreflightReport): string[] {
  const at = (level: Finding["level"]): Finding[] => findings.filter((finding) => finding.level === level);
  const tally = `${count(at("error").length, "error")}, ${count(at("warning").length, "warning")}`;
  return [
    ...table(LEVELS.flatMap(at).flatMap(rowsOf)),
    "",
    `Preflight ${passed ? "passed" : "failed"}: ${tally}.`,
    ...(targets.length > 0 ? [`Brokers can be restarted as: ${targets.join(", ")}`] : []),
  ];
}

function rowsOf(finding: Finding): string[][] {
  const heading = [LABELS[finding.level], finding.check, finding.saw];
  if (finding.level === "ok") return [heading];
  return [heading, ["", "", `Wanted: ${finding.wanted}`], ["", "", `Fix: ${finding.fix}`]];
}
