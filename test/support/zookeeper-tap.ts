import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";

/** ZooKeeper's codes for create, delete, setData, setACL, multi and create2. */
const WRITES = [1, 2, 5, 7, 14, 15];

/** Stands between clients and a ZooKeeper on loopback, and notes each write that they ask for. */
export async function tapZooKeeper(port: number) {
  const writes: string[] = [];
  const sockets = new Set<Socket>();
  const server = createServer((client) => {
    const upstream = connect({ host: "127.0.0.1", port });
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [client, upstream].map((end) => end.destroy()));
    }
    client.pipe(upstream).pipe(client);
    let unread = Buffer.alloc(0);
    // A connection opens with a request that has no code.
    let frames = 0;
    client.on("data", (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readInt32BE(0)) {
        const frame = unread.subarray(4, 4 + unread.readInt32BE(0));
        unread = unread.subarray(4 + frame.length);
        if (frames++ > 0 && WRITES.includes(frame.readInt32BE(4))) writes.push(frame.toString("latin1"));
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    hostPort: `127.0.0.1:${server.address().port}`,
    /** Each request as text, in which its paths can be seen. */
    writes,
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
