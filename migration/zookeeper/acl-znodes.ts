// ACLs as Kafka's AclAuthorizer keeps them: a znode for each resource pattern, and a notice for each change.
import { z } from "zod";
import type { Acl, ResourcePattern } from "../../src/metadata/acls.ts";
import { AclOperation, AclPermission, AclResourceType, PatternType } from "../../src/protocol/messages/acls.ts";
import { decodeJson, encodeJson, MalformedZnode, textSchema } from "./json.ts";
import { Paths } from "./paths.ts";
import type { Operation } from "./zookeeper.ts";

export type AclEntry = Omit<Acl, keyof ResourcePattern>;

/** Znodes spell TRANSACTIONAL_ID as TransactionalId, in any case. Only notices keep the underscore. */
class Spelling {
  readonly #constants = new Map<number, string>();
  readonly #names = new Map<number, string>();
  readonly #codes = new Map<string, number>();

  constructor(codes: Readonly<Record<string, number>>) {
    for (const [constant, code] of Object.entries(codes).filter(([name]) => name !== "ANY")) {
      const name = constant.replace(/([A-Z])([A-Z]*)_?/g, (_, first, rest) => first + rest.toLowerCase());
      this.#constants.set(code, constant);
      this.#names.set(code, name);
      this.#codes.set(constant, code).set(name.toUpperCase(), code);
    }
  }

  constantOf(code: number): string {
    return this.#constants.get(code) ?? "UNKNOWN";
  }

  nameOf(code: number): string {
    return this.#names.get(code) ?? "Unknown";
  }

  codeOf(name: string): number | undefined {
    return this.#codes.get(name.toUpperCase());
  }
}

const RESOURCE_TYPES = new Spelling(AclResourceType);
const OPERATIONS = new Spelling(AclOperation);
const PERMISSIONS = new Spelling(AclPermission);

export function aclPathOf({ resourceType, resourceName, patternType }: ResourcePattern): string {
  const root = patternType === PatternType.LITERAL ? Paths.literalAcls : Paths.prefixedAcls;
  return `${root}/${RESOURCE_TYPES.nameOf(resourceType)}/${resourceName}`;
}

export function patternAt(path: string): ResourcePattern {
  const isLiteral = path.startsWith(`${Paths.literalAcls}/`);
  const root = isLiteral ? Paths.literalAcls : Paths.prefixedAcls;
  const [folder = "", resourceName = "", ...deeper] = path.slice(root.length + 1).split("/");
  const resourceType = RESOURCE_TYPES.codeOf(folder);
  if (resourceType === undefined || RESOURCE_TYPES.nameOf(resourceType) !== folder) {
    throw new MalformedZnode(path, "its folder is not a resource type");
  }
  if (deeper.length > 0) throw slashInName(path);
  return { resourceType, resourceName, patternType: isLiteral ? PatternType.LITERAL : PatternType.PREFIXED };
}

export function slashInName(path: string): MalformedZnode {
  return new MalformedZnode(path, "a resource name here has a slash, and brokers forget such ACLs when they restart");
}

const codeSchema = (spelling: Spelling): z.ZodType<number, string> =>
  z
    .string()
    .transform((name) => spelling.codeOf(name))
    .pipe(z.number("an unknown name"));

const aclsSchema = z.object({
  version: z.literal(1),
  acls: z.array(
    z.object({
      principal: textSchema.refine((text) => text.includes(":"), "expected Type:name"),
      host: textSchema,
      operation: codeSchema(OPERATIONS),
      permissionType: codeSchema(PERMISSIONS),
    }),
  ),
});

export function decodeAcls(path: string, data: Buffer): AclEntry[] {
  return data.length === 0 ? [] : decodeJson(path, data, aclsSchema).acls;
}

export function encodeAcls(entries: readonly AclEntry[]): Buffer {
  const acls = entries.map(({ principal, permissionType, host, operation }) => ({
    principal,
    permissionType: PERMISSIONS.nameOf(permissionType),
    host,
    operation: OPERATIONS.nameOf(operation),
  }));
  return encodeJson({ acls, version: 1 });
}

export function describeAclEntry({ principal, permissionType, host, operation }: AclEntry): string {
  return `${PERMISSIONS.nameOf(permissionType)} ${principal} ${OPERATIONS.nameOf(operation)} from ${host}`;
}

export function aclNotice({ resourceType, resourceName: name, patternType }: ResourcePattern): Operation {
  const type = RESOURCE_TYPES.constantOf(resourceType);
  const [queue, data] =
    patternType === PatternType.LITERAL
      ? [Paths.literalAclChanges, Buffer.from(`${type}:${name}`)]
      : [Paths.prefixedAclChanges, encodeJson({ version: 1, resourceType: type, name, patternType: "PREFIXED" })];
  return { type: "create", path: `${queue}/acl_changes_`, data, mode: "sequential" };
}

/** Gives the path of the znode that changed. */
export function decodeLiteralAclChange(path: string, data: Buffer): string {
  const [type = "", ...name] = data.toString().split(":");
  const resourceType = RESOURCE_TYPES.codeOf(type);
  if (resourceType === undefined) throw new MalformedZnode(path, "it is not TYPE:name");
  return aclPathOf({ resourceType, resourceName: name.join(":"), patternType: PatternType.LITERAL });
}

const prefixedChangeSchema = z.object({ resourceType: codeSchema(RESOURCE_TYPES), name: z.string() });

/** Gives the path of the znode that changed. */
export function decodePrefixedAclChange(path: string, data: Buffer): string {
  const { resourceType, name } = decodeJson(path, data, prefixedChangeSchema);
  return aclPathOf({ resourceType, resourceName: name, patternType: PatternType.PREFIXED });
}
