// SASL PLAIN (RFC 4616). A listener's users are the user_NAME options of its JAAS entry.
import { userPrincipal } from "../../network/identity.ts";
import { type ClientMechanism, LoginRefused, type Password, type ServerMechanism } from "./mechanism.ts";
import { isSameSecret } from "./scram.ts";

export function plainServer(options: ReadonlyMap<string, string>): ServerMechanism {
  // biome-ignore lint/correctness/useYield: PLAIN has no challenge.
  return async function* (first) {
    const [actAs, username, password, ...extra] = first.toString().split("\0");
    if (!username || !password || extra.length > 0) throw new LoginRefused("its message is malformed");
    const expected = options.get(`user_${username}`);
    if (!isSameSecret(expected ?? "", password)) {
      throw new LoginRefused(expected === undefined ? "there is no such user" : `wrong password for ${username}`);
    }
    if (actAs && actAs !== username) throw new LoginRefused(`${username} asked to act as another user`);
    return { principal: userPrincipal(username) };
  };
}

export function plainClient({ username, password }: Password): ClientMechanism {
  return async (exchange) => void (await exchange(`\0${username}\0${password}`));
}
