// Server reflection, set up by its first call: indexing the descriptors would add a tenth of a second to every start.
import type { MethodDefinition, Server, ServerDuplexStream } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { protos } from "./proto.ts";

const PATHS = ["v1", "v1alpha"].map((version) => `/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`);

interface Method {
  readonly definition: MethodDefinition<object, object>;
  readonly handle: (call: ServerDuplexStream<object, object>) => void;
}

export function addReflection(server: Server, serviceNames: string[]): void {
  let methods: ReadonlyMap<string, Method> | undefined;
  for (const path of PATHS) {
    const method = (): Method => {
      methods ??= reflectionMethods(serviceNames);
      return methods.get(path) as Method;
    };
    server.register(
      path,
      (call: ServerDuplexStream<object, object>) => method().handle(call),
      (reply: object) => method().definition.responseSerialize(reply),
      (bytes: Buffer) => method().definition.requestDeserialize(bytes),
      "bidi",
    );
  }
}

/** By path. */
function reflectionMethods(services: string[]): Map<string, Method> {
  const methods = new Map<string, Method>();
  new ReflectionService(protos(), { services }).addToServer({
    addService(service, implementation) {
      for (const [name, definition] of Object.entries(service)) {
        methods.set(definition.path, { definition, handle: implementation[name] as Method["handle"] });
      }
    },
  });
  return methods;
}
