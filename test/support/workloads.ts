import { cached } from "../../migration/rehearsal/cache.ts";
import { fetchJars, jarsIn } from "../../migration/rehearsal/maven.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";

/** Apache Kafka with more of its artifacts, such as `kafka-streams`. Maven fetches them the first time. */
export async function releaseWith(release: string, ...names: string[]) {
  const { version, jars } = await resolveRelease(release);
  const dependencies = names.map((name) => ({ artifact: `org.apache.kafka:${name}`, version }));
  const download = { title: names.join(" and "), dependencies, alternative: "leave this test out" };
  const folder = await cached(`${names.join("-")}-${version}`, (workspace) => fetchJars(download, workspace));
  return { version, jars: [...jars, ...jarsIn(folder)] };
}
