export { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
