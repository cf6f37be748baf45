// The protocols (for consumers, the assignors) that members offer. A group's members always have one in common.
import { invariant } from "../../../base/errors.ts";
import { DecodeError, Reader } from "../../../protocol/reader.ts";
import { type Group, type Member, NO_BYTES, type Protocol } from "./group.ts";

export const CONSUMER_PROTOCOL_TYPE = "consumer";

export function acceptsProtocols(group: Group, protocolType: string, protocols: readonly Protocol[]): boolean {
  if (group.members.size === 0) return protocolType !== "" && protocols.length > 0;
  return protocolType === group.protocolType && protocols.some(({ name }) => isCommon(group, name));
}

/** Each member votes for the first of its protocols that all have. */
export function electProtocol(group: Group): string {
  const [first] = group.members.values();
  const common = first?.protocols.filter(({ name }) => isCommon(group, name)) ?? [];
  const votes = new Map(common.map(({ name }) => [name, 0]));
  for (const { protocols } of group.members.values()) {
    const choice = protocols.find(({ name }) => votes.has(name));
    invariant(choice, "the members of a group have a protocol in common");
    votes.set(choice.name, (votes.get(choice.name) ?? 0) + 1);
  }
  return [...votes].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

export function sameProtocols(ours: readonly Protocol[], theirs: readonly Protocol[]): boolean {
  return (
    ours.length === theirs.length &&
    ours.every(({ name, metadata }, index) => theirs[index]?.name === name && theirs[index].metadata.equals(metadata))
  );
}

/** What the member sent for the protocol that the group chose. */
export function metadataOf(group: Group, member: Member): Buffer {
  return member.protocols.find(({ name }) => name === group.protocolName)?.metadata ?? NO_BYTES;
}

/** Every version of a consumer's subscription starts with an int16 version and the list of topics. */
export function readSubscribedTopics(group: Group): ReadonlySet<string> | undefined {
  if (group.protocolType !== CONSUMER_PROTOCOL_TYPE) return undefined;
  const topics = new Set<string>();
  try {
    for (const member of group.members.values()) {
      const reader = new Reader(metadataOf(group, member));
      reader.int16();
      for (let count = reader.checkCount(reader.int32()); count > 0; count--) topics.add(reader.text(reader.int16()));
    }
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
  return topics;
}

function isCommon(group: Group, protocolName: string): boolean {
  return [...group.members.values()].every(({ protocols }) => protocols.some(({ name }) => name === protocolName));
}
