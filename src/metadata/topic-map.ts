// A persistent map from a topic's name or id. It is a hash trie like those of `immutable`, which serves the rest of the
// image, but it keeps no object for an entry and does not intern long keys: those were a third of a large image's heap,
// and of the time to replay into it.

/** A bitmap of the slots in use, the editor that may change it in place, then for each slot a key and its value. */
type Node = unknown[];

const BITMAP = 0;
const EDITOR = 1;
const HEADER = 2;
/** In place of a key, where the value is a node. */
const BRANCH = null;
const SLOT_BITS = 5;
const LEVELS_PER_HASH = 6;

export class TopicMap<Value> implements Iterable<[string, Value]> {
  readonly size: number;
  readonly #root: Node;

  constructor(root: Node = [0, undefined], size = 0) {
    this.#root = root;
    this.size = size;
  }

  get(key: string): Value | undefined {
    let node = this.#root;
    for (let depth = 0, hash = 0; ; depth++) {
      hash = hashAt(key, depth, hash);
      const bit = 1 << hash;
      if (((node[BITMAP] as number) & bit) === 0) return undefined;
      const at = placeOf(node, bit);
      if (node[at] !== BRANCH) return node[at] === key ? (node[at + 1] as Value) : undefined;
      node = node[at + 1] as Node;
    }
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  /** Nodes that the same `editor` made are changed in place, so of the maps that it was given only the last may be used. */
  set(key: string, value: Value, editor: object = {}): TopicMap<Value> {
    return this.#edited({ key, value, editor, growth: 0 });
  }

  delete(key: string, editor: object = {}): TopicMap<Value> {
    return this.#edited({ key, value: undefined, editor, growth: 0 });
  }

  keys(): Generator<string> {
    return this.#walk((key) => key);
  }

  values(): Generator<Value> {
    return this.#walk((_key, value) => value);
  }

  [Symbol.iterator](): Generator<[string, Value]> {
    return this.#walk((key, value) => [key, value]);
  }

  #edited(edit: Edit): TopicMap<Value> {
    const root = edited(this.#root, edit, 0, 0);
    return new TopicMap(root, this.size + edit.growth);
  }

  *#walk<Item>(itemOf: (key: string, value: Value) => Item): Generator<Item> {
    const waiting = [this.#root];
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      for (let at = HEADER; at < node.length; at += 2) {
        if (node[at] === BRANCH) waiting.push(node[at + 1] as Node);
        else yield itemOf(node[at] as string, node[at + 1] as Value);
      }
    }
  }
}

interface Edit {
  readonly key: string;
  /** Undefined removes the key. */
  readonly value: unknown;
  readonly editor: object;
  growth: number;
}

function edited(node: Node, edit: Edit, depth: number, hashAbove: number): Node {
  const { key, value, editor } = edit;
  const hash = hashAt(key, depth, hashAbove);
  const bit = 1 << hash;
  const at = placeOf(node, bit);
  const isTaken = ((node[BITMAP] as number) & bit) !== 0;
  let child: Node;
  if (isTaken && node[at] === BRANCH) {
    child = edited(node[at + 1] as Node, edit, depth + 1, hash);
  } else if (isTaken && node[at] === key) {
    if (value !== undefined) return withSlot(node, at, key, value, editor);
    edit.growth = -1;
    return toggled(node.toSpliced(at, 2), bit, editor);
  } else if (value === undefined) {
    return node;
  } else if (!isTaken) {
    edit.growth = 1;
    return toggled(node.toSpliced(at, 0, key, value), bit, editor);
  } else {
    const otherHash = hashOf(node[at] as string, depth + 1);
    child = edited([1 << otherHash, editor, node[at], node[at + 1]], edit, depth + 1, hash);
  }
  // A branch that is down to one key gives way to it.
  const isLone = child.length === HEADER + 2 && child[HEADER] !== BRANCH;
  return isLone
    ? withSlot(node, at, child[HEADER], child[HEADER + 1], editor)
    : withSlot(node, at, BRANCH, child, editor);
}

function withSlot(node: Node, at: number, key: unknown, value: unknown, editor: object): Node {
  const own = node[EDITOR] === editor ? node : node.slice();
  own[EDITOR] = editor;
  own[at] = key;
  own[at + 1] = value;
  return own;
}

function toggled(copy: Node, bit: number, editor: object): Node {
  copy[BITMAP] = (copy[BITMAP] as number) ^ bit;
  copy[EDITOR] = editor;
  return copy;
}

function placeOf(node: Node, bit: number): number {
  let below = (node[BITMAP] as number) & (bit - 1);
  below -= (below >>> 1) & 0x55555555;
  below = (below & 0x33333333) + ((below >>> 2) & 0x33333333);
  return HEADER + 2 * (Math.imul((below + (below >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24);
}

function hashAt(key: string, depth: number, hashAbove: number): number {
  return depth % LEVELS_PER_HASH === 0 ? hashOf(key, depth) : hashAbove >>> SLOT_BITS;
}

/** Its lowest bits choose the key's slot at the depth. Keys that collide go on down under another hash. */
function hashOf(key: string, depth: number): number {
  let hash = Math.floor(depth / LEVELS_PER_HASH) + 1;
  for (let index = 0; index < key.length; index++) {
    hash = Math.imul(hash ^ key.charCodeAt(index), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> (2 + SLOT_BITS * (depth % LEVELS_PER_HASH));
}
