import { KafkaError } from "../protocol/error-codes.ts";

export const OFFSETS_TOPIC = "__consumer_offsets";
export const TRANSACTIONS_TOPIC = "__transaction_state";
const MAX_TOPIC_NAME_LENGTH = 249;

export function isInternalTopic(name: string): boolean {
  return name === OFFSETS_TOPIC || name === TRANSACTIONS_TOPIC;
}

export function isLegalTopicName(name: string): boolean {
  return /^[\w.-]+$/.test(name) && name !== "." && name !== ".." && name.length <= MAX_TOPIC_NAME_LENGTH;
}

export function checkTopicName(name: string): void {
  if (!isLegalTopicName(name)) {
    const rule = `1 to ${MAX_TOPIC_NAME_LENGTH} ASCII letters, digits, ".", "_" or "-", and is not "." or ".."`;
    throw new KafkaError("INVALID_TOPIC_EXCEPTION", `A topic's name has ${rule}.`);
  }
}
