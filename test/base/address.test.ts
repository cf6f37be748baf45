import assert from "node:assert/strict";
import { formatAddress, formatListener, parseAddress, parseListener } from "../../src/base/address.ts";

describe("addresses", () => {
  it("reads and writes names, IPv4, IPv6 and an empty host", () => {
    const addresses = {
      "kafka_1.example-a.com:9092": { host: "kafka_1.example-a.com", port: 9092 },
      "127.0.0.1:65535": { host: "127.0.0.1", port: 65_535 },
      "[fe80::1%eth0]:1": { host: "fe80::1%eth0", port: 1 },
      ":0": { host: "", port: 0 },
    };
    for (const [text, address] of Object.entries(addresses)) {
      assert.deepEqual(parseAddress(` ${text} `), address);
      assert.equal(formatAddress(address), text);
    }
  });

  it("takes the default port only when none is given", () => {
    assert.deepEqual(parseAddress("[::1]", 9093), { host: "::1", port: 9093 });
    assert.deepEqual(parseAddress("host:1", 9093), { host: "host", port: 1 });
    assert.equal(parseAddress("host"), undefined);
  });

  it("refuses what is not an address", () => {
    for (const text of ["host:", "host:65536", "host:-1", "host:9o92", "::1:9092", "a b:1", "http://host:1", "h:1/x"]) {
      assert.equal(parseAddress(text, 9093), undefined, text);
    }
  });

  it("reads a listener, with its name in capitals as Kafka has it", () => {
    assert.equal(formatListener(parseListener("internal_1://[::1]:9092")), "INTERNAL_1://[::1]:9092");
    for (const text of ["host:9092", "://host:9092", "PLAINTEXT://host", "PLAINTEXT:/host:1"]) {
      assert.equal(parseListener(text), undefined, text);
    }
  });
});
