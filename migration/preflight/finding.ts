export type Finding =
  | { readonly check: string; readonly level: "ok"; readonly saw: string }
  | {
      readonly check: string;
      /** An error stops the migration; a warning does not. */
      readonly level: "warning" | "error";
      readonly saw: string;
      readonly wanted: string;
      readonly fix: string;
    };

export interface PreflightReport {
  /** No finding is an error. */
  readonly passed: boolean;
  readonly findings: readonly Finding[];
  /** What this cluster's brokers can be restarted as: `pontoon`, and releases of Apache Kafka. */
  readonly targets: readonly string[];
}
