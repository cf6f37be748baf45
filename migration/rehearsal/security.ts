// What makes a rehearsal's cluster a secured one: TLS and SCRAM on every listener, ACLs, and a ZooKeeper that demands
// both a certificate and a login, and whose znodes are protected.

import { randomBytes } from "node:crypto";
import { invariant } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { AUTHORIZER_KEY, AuthorizerClass, SUPER_USERS_KEY } from "../../src/security/acls/config.ts";
import { BROKER_MECHANISM_KEY, LOGIN_MODULES } from "../../src/security/listener-settings.ts";
import { formatLoginModule, JAAS_FILE_KEY } from "../../src/security/sasl/jaas.ts";
import { deriveScramCredential, MIN_SCRAM_ITERATIONS } from "../../src/security/sasl/scram.ts";
import { encodeCredential } from "../zookeeper/client-znodes.ts";
import { withZooKeeper, zooKeeperConfigOf } from "../zookeeper/connect.ts";
import { Paths } from "../zookeeper/paths.ts";
import { encodeConfig } from "../zookeeper/znodes.ts";
import type { Operation } from "../zookeeper/zookeeper.ts";
import { Authority } from "./certificates.ts";
import { LOOPBACK } from "./ports.ts";
import type { Workspace } from "./workspace.ts";
import type { ZooKeeperOptions } from "./zookeeper-server.ts";

/** The first two are super users. What the others may do is up to the ACLs. */
const USERS = ["broker", "admin", "app", "outsider"] as const;
const MECHANISM = "SCRAM-SHA-512";
const DIGEST_MODULE = "org.apache.zookeeper.server.auth.DigestLoginModule";

export type User = (typeof USERS)[number];

type Properties = Readonly<Record<string, string>>;

export class ClusterSecurity {
  readonly protocol = "SASL_SSL";
  readonly authority = new Authority();
  readonly authorityFile: string;
  /** The brokers' JAAS file, with their logins to each other and to ZooKeeper. */
  readonly jaasFile: string;
  readonly zookeeper: ZooKeeperOptions;
  /** For every broker. */
  readonly properties: Properties;
  /** Part of every password, so that a test can look for leaks. */
  readonly secret = randomBytes(12).toString("hex");

  /** From now on, the workspace's `pontoon` commands log in as the administrator. */
  constructor(workspace: Workspace) {
    const folder = workspace.uniqueName("security");
    const write = (name: string, content: string | Buffer): string =>
      workspace.write(`${folder}/${name}`, content, 0o600);
    const storePassword = `store-${this.secret}`;
    const zookeeperPassword = `zookeeper-${this.secret}`;
    const keystore = write(
      "node.p12",
      this.authority.issue({ commonName: "node", hosts: [LOOPBACK] }).toPkcs12(storePassword),
    );
    this.authorityFile = write("authority.pem", this.authority.certificate);
    const digest = (options: Properties): string =>
      formatLoginModule({ className: DIGEST_MODULE, options: new Map(Object.entries(options)) });
    this.jaasFile = write(
      "kafka.jaas",
      `KafkaServer { ${this.#jaasOf("broker")} };\nClient { ${digest({ username: "kafka", password: zookeeperPassword })} };\n`,
    );
    const stores = (prefix: string, keyStore: string, trustStore: string): Properties => ({
      [`${prefix}.${keyStore}.location`]: keystore,
      [`${prefix}.${keyStore}.password`]: storePassword,
      [`${prefix}.${keyStore}.type`]: "PKCS12",
      [`${prefix}.${trustStore}.location`]: this.authorityFile,
      [`${prefix}.${trustStore}.type`]: "PEM",
    });
    // ZooKeeper also admits `visitor`, to whom the znodes give no more than to anyone.
    this.zookeeper = {
      hasTls: true,
      jvmArgs: [
        jaasFlag(
          write(
            "zookeeper.jaas",
            `Server { ${digest({ user_kafka: zookeeperPassword, user_visitor: zookeeperPassword })} };\n`,
          ),
        ),
      ],
      properties: {
        ...stores("ssl", "keyStore", "trustStore"),
        "authProvider.sasl": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
        sessionRequireClientSASLAuth: "true",
      },
    };
    this.properties = {
      ...stores("ssl", "keystore", "truststore"),
      "sasl.enabled.mechanisms": MECHANISM,
      [BROKER_MECHANISM_KEY]: MECHANISM,
      [AUTHORIZER_KEY]: AuthorizerClass.ZOOKEEPER,
      [SUPER_USERS_KEY]: "User:broker;User:admin",
      ...stores("zookeeper.ssl", "keystore", "truststore"),
      "zookeeper.ssl.client.enable": "true",
      "zookeeper.clientCnxnSocket": "org.apache.zookeeper.ClientCnxnSocketNetty",
      "zookeeper.set.acl": "true",
    };
    Object.assign(workspace.commandEnv, {
      KAFKA_OPTS: jaasFlag(this.jaasFile),
      PONTOON_TLS_CA: this.authorityFile,
      PONTOON_USER: "admin",
      PONTOON_PASSWORD_FILE: write("admin.password", this.passwordOf("admin")),
    });
  }

  get brokerJvmArgs(): string[] {
    return [jaasFlag(this.jaasFile)];
  }

  passwordOf(user: User): string {
    return `${user}-${this.secret}`;
  }

  /** For Apache's Java clients. */
  clientProperties(user: User, password = this.passwordOf(user)): Properties {
    return {
      "security.protocol": this.protocol,
      "ssl.truststore.location": this.authorityFile,
      "ssl.truststore.type": "PEM",
      "sasl.mechanism": MECHANISM,
      "sasl.jaas.config": this.#jaasOf(user, password),
    };
  }

  /** With the brokers' own login. */
  zookeeperSettings(connect: string): Settings {
    const entries = { ...this.properties, "zookeeper.connect": connect, [JAAS_FILE_KEY]: this.jaasFile };
    return new Settings(new Map(Object.entries(entries)), "the rehearsal");
  }

  /** Brokers that log in to each other by SCRAM need their user in ZooKeeper before they first start. */
  async createUsers(servers: string, chroot: string): Promise<void> {
    const create = (connect: string, operations: Operation[]): Promise<void> =>
      withZooKeeper(zooKeeperConfigOf(this.zookeeperSettings(connect)), async (zookeeper) =>
        invariant((await zookeeper.multi(operations)).ok, "a new ZooKeeper is empty"),
      );
    const users = USERS.map(async (user): Promise<Operation> => {
      const salting = { salt: randomBytes(16), iterations: MIN_SCRAM_ITERATIONS };
      const credential = await deriveScramCredential(MECHANISM, this.passwordOf(user), salting);
      const data = encodeConfig(new Map([[MECHANISM, encodeCredential(credential)]]));
      return { type: "create", path: `${Paths.userConfigs}/${user}`, data };
    });
    if (chroot) await create(servers, createsDownTo(chroot));
    await create(servers + chroot, [...createsDownTo(Paths.userConfigs), ...(await Promise.all(users))]);
  }

  #jaasOf(username: User, password = this.passwordOf(username)): string {
    const options = new Map(Object.entries({ username, password }));
    return formatLoginModule({ className: LOGIN_MODULES.get(MECHANISM) ?? "", options });
  }
}

function jaasFlag(path: string): string {
  return `-Djava.security.auth.login.config=${path}`;
}

function createsDownTo(path: string): Operation[] {
  const names = path.split("/");
  return names.slice(1).map((_, depth) => ({ type: "create", path: names.slice(0, depth + 2).join("/") }));
}
