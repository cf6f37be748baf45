import { loadSync, type PackageDefinition } from "@grpc/proto-loader";
import { packagePath } from "../base/package.ts";

/** Loads a file under proto/. The options must match those of the `generate` script, which writes the types. */
export function loadProto(file: string): PackageDefinition {
  return loadSync(file, { includeDirs: [packagePath("proto")], longs: String, enums: String, defaults: true });
}

/** Cuts text to a length, and marks the cut. The result is always valid Unicode. */
export function clip(text: string, maxCharacters: number): string {
  return Buffer.from(text.length > maxCharacters ? `${text.slice(0, maxCharacters)}...` : text).toString();
}
