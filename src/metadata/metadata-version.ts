/** The feature whose level decides which record versions the log may hold. */
export const METADATA_VERSION = "metadata.version";

export const MetadataLevel = {
  /** The highest level at which stock brokers can replicate from every legacy release from 3.1. */
  BRIDGE: 8,
  /** From here the log may hold SCRAM credentials. */
  SCRAM: 11,
  /** From here it may hold delegation tokens. */
  TOKENS: 14,
  /** From here it may hold the controllers' registrations. */
  CONTROLLERS: 15,
  /** From here the log says which directory holds each replica. */
  DIRECTORIES: 17,
  /** The highest level that both Kafka 3.9 and Kafka 4 support. */
  LATEST: 21,
} as const;
