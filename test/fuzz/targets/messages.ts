// The wire: frames, every message at every version, and replies as the client and the gateway take them.
import assert from "node:assert/strict";
import { readdress } from "../../../migration/legacy/readdress.ts";
import type { Random } from "../../../src/base/random.ts";
import { dialOver } from "../../../src/network/client.ts";
import { NetworkError } from "../../../src/network/connection.ts";
import { encodeReply } from "../../../src/network/dispatch.ts";
import { FrameSplitter } from "../../../src/network/framing.ts";
import type { Message } from "../../../src/protocol/message.ts";
import { ApiVersions } from "../../../src/protocol/messages/api-versions.ts";
import { DecodeError } from "../../../src/protocol/reader.ts";
import { apis, definitions, randomValue, versionsOf } from "../../protocol/definitions.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, oneIn, pick } from "../mutate.ts";

const ADDRESS = { host: "unused", port: 1 };

/** However a stream is cut into chunks, its frames are the same. */
export const frames: Target = {
  name: "frames",
  inputsPerSeed: 300,
  isRefusal: instanceOf(DecodeError),
  open: () => ({
    next(random) {
      const valid = Array.from({ length: 1 + random.below(5) }, () => {
        const frame = Buffer.alloc(4 + pick(random, [0, 1, 30, 3_000, 40_000]), random.bytes(7));
        frame.writeInt32BE(frame.length - 4);
        return frame;
      });
      const input = oneIn(random, 2) ? Buffer.concat(valid) : mutateBytes(random, Buffer.concat(valid));
      const run = () => {
        const splitter = new FrameSplitter();
        let end = 0;
        for (let at = 0; at < input.length; ) {
          const chunk = input.subarray(at, at + pick(random, [1, 1, 2, 3, 100, 2_500, 65_536]));
          at += chunk.length;
          for (const frame of splitter.push(chunk)) {
            assert.ok(frame.equals(input.subarray(end + 4, end + 4 + input.readInt32BE(end))));
            end += 4 + frame.length;
          }
        }
        assert.equal(splitter.bufferedBytes, input.length - end);
        assert.ok(input.length - end < 4 || input.readInt32BE(end) > input.length - end - 4);
      };
      return { what: "a stream", input, run };
    },
  }),
};

function anyValue(random: Random, message: Message) {
  const version = pick(random, versionsOf(message));
  return { version, value: randomValue(message.shape, version, random, oneIn(random, 2)) };
}

export const messages: Target = {
  name: "messages",
  inputsPerSeed: 2_000,
  isRefusal: instanceOf(DecodeError),
  open: () => ({
    next(random) {
      const message = pick(random, [...definitions.keys()]);
      const { version, value } = anyValue(random, message);
      const input = mutateBytes(random, message.encode(value, version));
      return { what: `${message.name} v${version}`, input, run: () => message.decode(input, version) };
    },
  }),
};

export const replies: Target = {
  name: "replies",
  inputsPerSeed: 500,
  isRefusal: instanceOf(NetworkError),
  open: () => ({
    next(random) {
      const api = pick(random, apis);
      const { version, value } = anyValue(random, api.response);
      const input = mutateBytes(random, encodeReply(api, value, version, 2));
      const run = async () => {
        const answers = [encodeReply(ApiVersions, {}, 0, 1), input];
        const wire = { isOpen: true, exchange: async () => answers.shift(), close() {} };
        await dialOver(() => wire, "fuzz")(ADDRESS).call(api, {}, { version });
        readdress(input, { apiKey: api.key, apiVersion: version, correlationId: 2, clientId: null }, () => ADDRESS);
      };
      return { what: `${api.response.name} v${version}`, input, run };
    },
  }),
};
