/** Kafka lets none of these change while a broker runs. */
export interface GroupSettings {
  readonly minSessionTimeoutMs: number;
  readonly maxSessionTimeoutMs: number;
  readonly initialRebalanceDelayMs: number;
  readonly maxSize: number;
  readonly offsetMetadataMaxLength: number;
  readonly offsetsRetentionMs: number;
  readonly retentionCheckIntervalMs: number;
  readonly commitTimeoutMs: number;
}

export function readGroupSettings(setting: (key: string) => string): GroupSettings {
  const number = (key: string): number => Number(setting(key));
  return {
    minSessionTimeoutMs: number("group.min.session.timeout.ms"),
    maxSessionTimeoutMs: number("group.max.session.timeout.ms"),
    initialRebalanceDelayMs: number("group.initial.rebalance.delay.ms"),
    maxSize: number("group.max.size"),
    offsetMetadataMaxLength: number("offset.metadata.max.bytes"),
    offsetsRetentionMs: number("offsets.retention.minutes") * 60_000,
    retentionCheckIntervalMs: number("offsets.retention.check.interval.ms"),
    commitTimeoutMs: number("offsets.commit.timeout.ms"),
  };
}
