import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { asBuffer } from "../../base/as-buffer.ts";
import { messageOf } from "../../base/errors.ts";
import { ExpansionError, MAX_EXPANDED_BYTES } from "./expansion.ts";
import { decoding, requireLibrary } from "./library.ts";

const PACKAGE = "@bokuweb/zstd-wasm";
/** The library trusts the size that a first frame declares. Behind this empty frame, which declares none, our limit holds. */
const UNSIZED_FRAME = Buffer.from("28b52ffd0000010000", "hex");
const OUTPUT_TOO_SMALL = "code -70";

interface Library {
  compress(bytes: Buffer): Uint8Array;
  decompress(bytes: Buffer, options: { defaultHeapSize: number }): Uint8Array;
}
interface Runtime {
  instantiateWasm(imports: object, receive: (instance: object) => object): object;
  init(): void;
}
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object, imports: object) => object;
};
let loaded: Library | undefined;

/** The package's own `init` is asynchronous, but appends and reads are not, so this uses Emscripten's hook instead. */
function library(): Library {
  if (loaded) return loaded;
  const folder = dirname(requireLibrary.resolve(PACKAGE));
  const runtime: Runtime = requireLibrary(join(folder, "module.js")).Module;
  const module = new WebAssembly.Module(readFileSync(join(folder, "zstd.wasm")));
  runtime.instantiateWasm = (imports, receive) => receive(new WebAssembly.Instance(module, imports));
  runtime.init();
  loaded = requireLibrary(PACKAGE) as Library;
  return loaded;
}

export function compress(bytes: Buffer): Buffer {
  return asBuffer(library().compress(bytes));
}

export function decompress(bytes: Buffer): Buffer {
  const zstd = library();
  return decoding("zstd", () => {
    try {
      return asBuffer(zstd.decompress(Buffer.concat([UNSIZED_FRAME, bytes]), { defaultHeapSize: MAX_EXPANDED_BYTES }));
    } catch (error) {
      throw messageOf(error).endsWith(OUTPUT_TOO_SMALL) ? new ExpansionError() : error;
    }
  });
}
