import { KafkaError } from "../../../protocol/error-codes.ts";

/** What a partition's entry in a reply says of an error. Anything but a KafkaError is a bug, and is thrown on. */
export function refusalOf(error: unknown): { errorCode: number; errorMessage: string } {
  if (error instanceof KafkaError) return { errorCode: error.code, errorMessage: error.message };
  throw error;
}
