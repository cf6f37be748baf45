// SASL OAUTHBEARER (RFC 7628), with signed tokens from an OpenID Connect provider. Loaded only by nodes that use it.
import { readFile } from "node:fs/promises";
import { createLocalJWKSet, createRemoteJWKSet, decodeJwt, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { splitList } from "../../base/settings.ts";
import { userPrincipal } from "../../network/identity.ts";
import type { ScopedSettings } from "../scoped-settings.ts";
import { type ClientMechanism, type Identity, LoginRefused, type ServerMechanism } from "./mechanism.ts";

const JWKS_KEY = "sasl.oauthbearer.jwks.endpoint.url";
const TOKEN_KEY = "sasl.oauthbearer.token.endpoint.url";
const HTTP_TIMEOUT_MS = 5_000;
/** A token that names an unknown key makes the provider be asked again, but no more often than this. */
const REFETCH_KEYS_AFTER_MS = 5_000;
/** A node's own token is replaced after this share of its life. */
const RENEW_TOKEN_AFTER = 0.7;
const SEPARATOR = "\x01";

export async function oauthServer(scope: ScopedSettings, clock: Clock): Promise<ServerMechanism> {
  const keys = await keySetOf(scope);
  const audience = splitList(scope.optional("sasl.oauthbearer.expected.audience") ?? "");
  const subjectClaim = subjectClaimOf(scope);
  const rules = {
    issuer: scope.optional("sasl.oauthbearer.expected.issuer"),
    audience: audience.length > 0 ? audience : undefined,
    requiredClaims: ["exp", "iat"],
    clockTolerance: scope.read("sasl.oauthbearer.clock.skew.seconds", (all, key) => all.integer(key, { fallback: 30 })),
  };
  const verify = async (token: string): Promise<Identity> => {
    const { payload } = await jwtVerify(token, keys, { ...rules, currentDate: new Date(clock.wallMs()) });
    // Kafka too refuses a token that is meant for someone, unless it is told who it is itself.
    if (!rules.audience && payload.aud !== undefined) throw new Error("it has an audience, and none is expected");
    const subject = payload[subjectClaim];
    if (typeof subject !== "string" || subject.trim() === "") throw new Error(`it has no claim ${subjectClaim}`);
    return { principal: userPrincipal(subject.trim()), expiresAtMs: (payload.exp ?? 0) * 1000 };
  };

  return async function* (first) {
    const [header = "", ...pairs] = first.toString().split(SEPARATOR);
    const [isHeader, actAs] = /^n,(?:a=([^,]+))?,$/.exec(header) ?? [];
    const token = pairs.map((pair) => /^auth=Bearer +(\S+)$/i.exec(pair)?.[1]).find(Boolean);
    if (!isHeader || !token) throw new LoginRefused("its message is malformed");
    let identity: Identity;
    try {
      identity = await verify(token);
    } catch (error) {
      // The client must acknowledge this before it is refused.
      yield Buffer.from('{"status":"invalid_token"}');
      throw new LoginRefused(`its token is not accepted: ${messageOf(error)}`);
    }
    const { name } = identity.principal;
    if (actAs && actAs !== name) throw new LoginRefused(`${name} asked to act as another user`);
    return identity;
  };
}

/** `options` are those of the JAAS entry. */
export function oauthClient(
  scope: ScopedSettings,
  options: ReadonlyMap<string, string>,
  clock: Clock,
): ClientMechanism {
  const url = urlOf(scope, TOKEN_KEY);
  const extensions = [...options].flatMap(([key, value]) =>
    key.startsWith("extension_") ? [`${key.slice("extension_".length)}=${value}`] : [],
  );
  let held: { readonly token: string; readonly renewAtMs: number } | undefined;
  return async (exchange) => {
    if (!held || clock.wallMs() >= held.renewAtMs) {
      const token = await tokenFrom(url, options);
      const lifeMs = (decodeJwt(token).exp ?? 0) * 1000 - clock.wallMs();
      held = { token, renewAtMs: clock.wallMs() + lifeMs * RENEW_TOKEN_AFTER };
    }
    const complaint = await exchange(["n,,", `auth=Bearer ${held.token}`, ...extensions, "", ""].join(SEPARATOR));
    if (complaint === "") return;
    held = undefined;
    await exchange(SEPARATOR);
    throw new LoginRefused("the token was not accepted");
  };
}

/** The name in the token that this node would log in with. Undefined if it can get none. */
export async function ownSubjectOf(
  scope: ScopedSettings,
  options: ReadonlyMap<string, string>,
): Promise<string | undefined> {
  const claims = await tokenFrom(urlOf(scope, TOKEN_KEY), options)
    .then(decodeJwt)
    .catch(() => undefined);
  const subject = claims?.[subjectClaimOf(scope)];
  return typeof subject === "string" ? subject.trim() : undefined;
}

function subjectClaimOf(scope: ScopedSettings): string {
  return scope.optional("sasl.oauthbearer.sub.claim.name") ?? "sub";
}

/** From a file, or by the client credentials grant. */
async function tokenFrom(url: URL, options: ReadonlyMap<string, string>): Promise<string> {
  if (url.protocol === "file:") return (await readFile(url, "utf8")).trim();
  const scope = options.get("scope");
  const login = Buffer.from(`${options.get("clientId")}:${options.get("clientSecret")}`).toString("base64");
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Basic ${login}`, accept: "application/json" },
    body: new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) }),
    signal: AbortSignal.timeout(HTTP_TIMEOUT_MS),
  }).catch((error: Error) => {
    throw new LoginRefused(`cannot reach ${url.origin} for a token (${messageOf(error.cause ?? error)})`);
  });
  const body = (await response.json().catch(() => undefined)) as { access_token?: unknown } | undefined;
  if (typeof body?.access_token === "string") return body.access_token;
  throw new LoginRefused(`${url.origin} gave no token (HTTP ${response.status})`);
}

/** A provider is first asked at the first login, so that a node can start while it is down. */
async function keySetOf(scope: ScopedSettings): Promise<JWTVerifyGetKey> {
  const url = urlOf(scope, JWKS_KEY);
  if (url.protocol !== "file:") {
    const cacheMaxAge = scope.read("sasl.oauthbearer.jwks.endpoint.refresh.ms", (all, key) =>
      all.integer(key, { min: 1, fallback: 3_600_000 }),
    );
    return createRemoteJWKSet(url, {
      cacheMaxAge,
      cooldownDuration: REFETCH_KEYS_AFTER_MS,
      timeoutDuration: HTTP_TIMEOUT_MS,
    });
  }
  try {
    return createLocalJWKSet(JSON.parse(await readFile(url, "utf8")));
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    throw scope.failure(`cannot read the keys in ${url.pathname}: ${cause}`, `Give ${scope.keyOf(JWKS_KEY)} a JWKS.`);
  }
}

function urlOf(scope: ScopedSettings, key: string): URL {
  const text = scope.optional(key) ?? "";
  if (/^(https?|file):/i.test(text) && URL.canParse(text)) return new URL(text);
  throw scope.failure(
    `OAUTHBEARER needs ${scope.keyOf(key)}, since Pontoon has no unsigned tokens`,
    "Set it to an https, http or file URL.",
  );
}
