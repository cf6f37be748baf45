import type { Random } from "./random.ts";

/** Kafka's Uuid in its text form: 16 bytes as 22 characters of unpadded URL-safe base64. */
export type Uuid = string;

export const ZERO_UUID: Uuid = "AAAAAAAAAAAAAAAAAAAAAA";

export function isUuid(text: string): boolean {
  return /^[A-Za-z0-9_-]{21}[AQgw]$/.test(text);
}

export function randomUuid(random: Random): Uuid {
  for (;;) {
    const bytes = random.bytes(16);
    // The version and variant bits keep it clear of the ids that Kafka reserves.
    bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x40, 6);
    bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
    const uuid = bytes.toString("base64url");
    // A leading dash would read as a flag on a command line.
    if (!uuid.startsWith("-")) return uuid;
  }
}
