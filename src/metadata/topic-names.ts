export const OFFSETS_TOPIC = "__consumer_offsets";
export const TRANSACTIONS_TOPIC = "__transaction_state";
export const MAX_TOPIC_NAME_LENGTH = 249;

export function isInternalTopic(name: string): boolean {
  return name === OFFSETS_TOPIC || name === TRANSACTIONS_TOPIC;
}

export function isLegalTopicName(name: string): boolean {
  return /^[\w.-]+$/.test(name) && name !== "." && name !== ".." && name.length <= MAX_TOPIC_NAME_LENGTH;
}
