/** Shares its memory. Bytes that come from another thread or from WebAssembly are no Buffer. */
export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
