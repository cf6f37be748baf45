// The gRPC reference, from the proto files and their comments.
import { readdirSync } from "node:fs";
import protobuf, {
  type Enum,
  type Field,
  type Method,
  type ReflectionObject,
  type Service,
  type Type,
} from "protobufjs";
import { packagePath } from "../../src/base/package.ts";
import { code, linkTo, paragraphs, table } from "./markdown.ts";

const FOLDER = "pontoon/v1";

export function grpcReference(): string {
  const root = new protobuf.Root();
  root.resolvePath = (_origin, target) => packagePath("proto", target);
  const files = readdirSync(packagePath("proto", FOLDER)).map((file) => `${FOLDER}/${file}`);
  root.loadSync(files, { keepCase: true, alternateCommentMode: true }).resolveAll();
  const all = (root.lookup("pontoon.v1") as protobuf.Namespace).nestedArray.toSorted((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  const services = all.filter((each) => each instanceof protobuf.Service);
  const ofMethods = new Set<ReflectionObject | null>(
    services.flatMap(({ methodsArray }) =>
      methodsArray.flatMap((each) => [each.resolvedRequestType, each.resolvedResponseType]),
    ),
  );
  const methodLinks = ({ methodsArray }: Service): string =>
    methodsArray.map(({ name }) => linkTo(name, name)).join(", ");
  return paragraphs(
    table(
      ["Service", "Methods"],
      services.map((service) => [linkTo(service.name, service.name), methodLinks(service)]),
    ),
    ...services.map(describeService),
    "## Messages",
    ...all.flatMap((each) => (each instanceof protobuf.Type && !ofMethods.has(each) ? [describeMessage(each)] : [])),
    "## Enums",
    ...all.filter((each) => each instanceof protobuf.Enum).map(describeEnum),
  );
}

function describeService({ name, filename, comment, methodsArray }: Service): string {
  const file = filename?.split("/").at(-1);
  return paragraphs(
    `## ${name}`,
    `In [${file}](../proto/${FOLDER}/${file}).`,
    comment ?? "",
    ...methodsArray.map(describeMethod),
  );
}

function describeMethod({ name, comment, resolvedRequestType, resolvedResponseType, responseStream }: Method): string {
  return paragraphs(
    `### ${name}`,
    comment ?? "",
    fieldsOf(resolvedRequestType, "Request"),
    fieldsOf(resolvedResponseType, responseStream ? "Each response" : "Response"),
  );
}

function describeMessage(type: Type): string {
  return paragraphs(`### ${type.name}`, fieldsOf(type, "Field"));
}

function fieldsOf(type: Type | null, title: string): string {
  if (!type?.fieldsArray.length) return "";
  const rows = type.fieldsArray.map((field) => [code(field.name), typeOf(field), oneLine(field.comment)]);
  return paragraphs(type.comment ?? "", table([title, "Type", "Meaning"], rows));
}

function typeOf({ type, resolvedType, repeated, options }: Field): string {
  const label = (repeated && "repeated ") || (options?.["proto3_optional"] && "optional ") || "";
  return label + (resolvedType ? linkTo(type, type) : type);
}

function describeEnum({ name, comment, values, comments }: Enum): string {
  const rows = Object.keys(values).map((value) => [code(value), oneLine(comments[value] ?? null)]);
  return paragraphs(`### ${name}`, comment ?? "", table(["Value", "Meaning"], rows));
}

function oneLine(comment: string | null): string {
  return comment?.replace(/\s*\n\s*/g, " ") ?? "";
}
