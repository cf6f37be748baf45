// Preloaded into Node processes, so that names resolve from the file in HOSTS_FILE alone, as jdk.net.hosts.file has it
// for Java. A name that is not there fails as an unknown one does.
import dns from "node:dns";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";

dns.lookup = (name, options, callback = options) => {
  const lines = readFileSync(process.env.HOSTS_FILE, "utf8").split("\n");
  const address = isIP(name) ? name : lines.map((line) => line.split(" ")).find(([, host]) => host === name)?.[0];
  const family = isIP(address ?? "");
  setImmediate(() => {
    if (!address) callback(Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: "ENOTFOUND" }));
    else if (options.all) callback(null, [{ address, family }]);
    else callback(null, address, family);
  });
};
