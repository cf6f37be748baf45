import { readdirSync } from "node:fs";
import { loadSync, type PackageDefinition } from "@grpc/proto-loader";
import { packagePath } from "../base/package.ts";

const FOLDER = "pontoon/v1";

let loaded: PackageDefinition | undefined;

/**
 * All the files at once, since proto-loader describes a package as one file, of which reflection takes one version.
 * The options must match those of the `generate` script, which writes the types.
 */
export function protos(): PackageDefinition {
  loaded ??= loadSync(
    readdirSync(packagePath("proto", FOLDER)).map((file) => `${FOLDER}/${file}`),
    { includeDirs: [packagePath("proto")], longs: String, enums: String, defaults: true },
  );
  return loaded;
}

/** Cuts text to a length, and marks the cut. The result is always valid Unicode. */
export function clip(text: string, maxCharacters: number): string {
  return Buffer.from(text.length > maxCharacters ? `${text.slice(0, maxCharacters)}...` : text).toString();
}
