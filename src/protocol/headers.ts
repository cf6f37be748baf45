import type { Api } from "./message.ts";
import { ApiVersions } from "./messages/api-versions.ts";
import type { Reader } from "./reader.ts";
import type { Writer } from "./writer.ts";

export interface RequestHeader {
  readonly apiKey: number;
  readonly apiVersion: number;
  readonly correlationId: number;
  readonly clientId: string | null;
}

/** Stops before the tagged fields, since only the API's definition says whether there are any. */
export function readRequestHeader(reader: Reader): RequestHeader {
  const apiKey = reader.int16();
  const apiVersion = reader.int16();
  const correlationId = reader.int32();
  const clientIdLength = reader.int16();
  return { apiKey, apiVersion, correlationId, clientId: clientIdLength < 0 ? null : reader.text(clientIdLength) };
}

export function writeRequestHeader(
  writer: Writer,
  api: Api,
  header: { readonly apiVersion: number; readonly correlationId: number; readonly clientId: string },
): void {
  writer.int16(api.key);
  writer.int16(header.apiVersion);
  writer.int32(header.correlationId);
  // The client id keeps its old length prefix even in flexible versions.
  writer.string(header.clientId, false);
  if (api.request.isFlexible(header.apiVersion)) writer.unsignedVarint(0);
}

/** Returns the correlation id. */
export function readResponseHeader(reader: Reader, api: Api, version: number): number {
  const correlationId = reader.int32();
  if (hasTaggedResponseHeader(api, version)) reader.skipTaggedFields();
  return correlationId;
}

export function writeResponseHeader(writer: Writer, api: Api, version: number, correlationId: number): void {
  writer.int32(correlationId);
  if (hasTaggedResponseHeader(api, version)) writer.unsignedVarint(0);
}

/** A client must be able to read the ApiVersions header before it knows any version. */
function hasTaggedResponseHeader(api: Api, version: number): boolean {
  return api.key !== ApiVersions.key && api.response.isFlexible(version);
}
