declare module "fs-native-extensions" {
  /** Takes an exclusive lock on the whole file, held until the descriptor closes. False if another holds it. */
  export function tryLock(descriptor: number): boolean;
}
