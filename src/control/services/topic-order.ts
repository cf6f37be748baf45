// The image keeps topics in hash order. This sorts their names when a list is asked for, without holding up the thread.
import type { Clock } from "../../base/clock.ts";
import { Pace } from "../../base/pace.ts";
import type { Leadership } from "../../controller/leadership.ts";
import type { Image } from "../../metadata/image.ts";

/** Sorted in one go. */
const RUN_LENGTH = 8_192;

const orders = new WeakMap<Leadership, { readonly of: Image["topicNames"]; readonly names: Promise<string[]> }>();

/**
 * Only a first page sorts again after topics have come or gone. A later one takes any order of this leadership, which
 * is no older than its first page's, so it may lack a topic created since, or name one that is gone.
 */
export function sortedTopicNames(leadership: Leadership, image: Image, isFirstPage: boolean): Promise<string[]> {
  const known = orders.get(leadership);
  if (known && (known.of === image.topicNames || !isFirstPage)) return known.names;
  const names = sortInSlices(image.topicNames.values(), leadership.context.clock);
  orders.set(leadership, { of: image.topicNames, names });
  return names;
}

/** Where the name is, or would be. */
export function positionOf(names: readonly string[], name: string): number {
  let [low, high] = [0, names.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((names[middle] as string) < name) low = middle + 1;
    else high = middle;
  }
  return low;
}

async function sortInSlices(names: Iterable<string>, clock: Clock): Promise<string[]> {
  const pace = new Pace(clock);
  const runs: string[][] = [];
  const run: string[] = [];
  for (const name of names) {
    if (run.push(name) < RUN_LENGTH) continue;
    runs.push(run.splice(0).sort());
    await pace.rest();
  }
  runs.push(run.sort());
  for (;;) {
    const [first = [], second] = runs.splice(0, 2);
    if (!second) return first;
    runs.push(await merged(first, second, pace));
  }
}

async function merged(first: readonly string[], second: readonly string[], pace: Pace): Promise<string[]> {
  const all: string[] = [];
  let next = 0;
  for (const name of first) {
    for (; next < second.length && (second[next] as string) < name; next++) all.push(second[next] as string);
    all.push(name);
    if (pace.isDue()) await pace.rest();
  }
  return all.concat(second.slice(next));
}
