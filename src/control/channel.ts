import { Client, connectivityState, credentials } from "@grpc/grpc-js";

const CHANNEL_OPTIONS = {
  // A proxy in the environment is meant for the internet, and has no way to the controllers.
  "grpc.enable_http_proxy": 0,
  // A shared pool would remember earlier failures, and back off from a controller that has since returned.
  "grpc.use_local_subchannel_pool": 1,
  "grpc.service_config_disable_resolution": 1,
  "grpc.enable_retries": 0,
  // Notices a controller that freezes, or is cut off, in the middle of a call.
  "grpc.keepalive_time_ms": 5_000,
  "grpc.keepalive_timeout_ms": 10_000,
  "grpc.max_receive_message_length": 64 * 1024 * 1024,
  "grpc.enable_channelz": 0,
};

/** One attempt to reach one address. */
export interface Channel {
  readonly address: string;
  readonly client: Client;
  /** Whether a gRPC server answered in time. Never rejects. */
  readonly connected: Promise<boolean>;
}

export function openChannel(address: string, timeoutMs: number): Channel {
  // Without the scheme, a host named like one of gRPC's own schemes would be misread.
  const client = new Client(`dns:${address}`, credentials.createInsecure(), CHANNEL_OPTIONS);
  const channel = client.getChannel();
  const deadline = Date.now() + timeoutMs;
  const connected = new Promise<boolean>((resolve) => {
    const check = (timedOut?: Error): void => {
      const state = channel.getConnectivityState(true);
      const trying = state === connectivityState.IDLE || state === connectivityState.CONNECTING;
      if (trying && !timedOut) channel.watchConnectivityState(state, deadline, check);
      else resolve(state === connectivityState.READY);
    };
    check();
  });
  return { address, client, connected };
}
