import type { Finding } from "./finding.ts";
import type { Sample } from "./sample.ts";

export interface Rule {
  readonly check: string;
  /** An error by default. */
  readonly level?: "warning" | "error";
  /** Leads the list of offenders. */
  readonly saw: string;
  readonly wanted: string;
  readonly fix: string;
}

/** One finding that lists the offenders, or none if there are none. */
export function flag(offenders: Sample, { check, level = "error", saw, wanted, fix }: Rule): Finding[] {
  return offenders.count === 0 ? [] : [{ check, level, saw: `${saw}: ${offenders}`, wanted, fix }];
}

/** The findings, or word that the check found nothing wrong. */
export function orOk(check: string, saw: string, ...findings: Finding[][]): Finding[] {
  const found = findings.flat();
  return found.length > 0 ? found : [{ check, level: "ok", saw }];
}
