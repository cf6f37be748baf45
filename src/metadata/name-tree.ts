interface Branch<Value> {
  /** What every name at or below this branch starts with. */
  readonly path: string;
  readonly value: Value | undefined;
  /** For each child, its first character past `path`. */
  readonly initials: string;
  readonly children: readonly Branch<Value>[];
}

/**
 * An immutable radix tree: a map from names that also finds the names which another starts with. Both a look-up and a
 * change cost by the length of the name, and not by how many there are.
 */
export class NameTree<Value> {
  readonly #root: Branch<Value>;

  private constructor(root: Branch<Value>) {
    this.#root = root;
  }

  static empty<Value>(): NameTree<Value> {
    return new NameTree(leaf<Value>("", undefined));
  }

  get(name: string): Value | undefined {
    let branch: Branch<Value> | undefined = this.#root;
    while (branch && branch.path.length < name.length) branch = childTowards(branch, name);
    return branch?.path === name ? branch.value : undefined;
  }

  get isEmpty(): boolean {
    return this.#root.value === undefined && this.#root.children.length === 0;
  }

  *values(): Generator<Value> {
    const pending = [this.#root];
    for (let branch = pending.pop(); branch; branch = pending.pop()) {
      if (branch.value !== undefined) yield branch.value;
      pending.push(...branch.children);
    }
  }

  /** The values of the name itself and of each of its prefixes. */
  along(name: string): Value[] {
    const values: Value[] = [];
    for (let branch: Branch<Value> | undefined = this.#root; branch; branch = childTowards(branch, name)) {
      if (branch.value === undefined) continue;
      if (!name.startsWith(branch.path)) break;
      values.push(branch.value);
    }
    return values;
  }

  /** Undefined removes the name. It loops, since nested names could make a recursion as deep as they are long. */
  with(name: string, value: Value | undefined): NameTree<Value> {
    const parents: Branch<Value>[] = [];
    let branch: Branch<Value> | undefined = this.#root;
    while (branch && branch.path !== name && name.startsWith(branch.path)) {
      parents.push(branch);
      branch = childTowards(branch, name);
    }
    const changed = branch ? withValue(branch, name, value) : leaf(name, value);
    return new NameTree(parents.reduceRight((child, parent) => withChild(parent, name, pruned(child)), changed));
  }
}

function leaf<Value>(path: string, value: Value | undefined): Branch<Value> {
  return { path, value, initials: "", children: [] };
}

/** Only one character is compared, so the name need not start with the child's path. */
function childTowards<Value>({ path, initials, children }: Branch<Value>, name: string): Branch<Value> | undefined {
  const index = path.length < name.length ? initials.indexOf(name.charAt(path.length)) : -1;
  return index < 0 ? undefined : children[index];
}

/** The branch is the name's own, or the first that leads away from it. */
function withValue<Value>(branch: Branch<Value>, name: string, value: Value | undefined): Branch<Value> {
  if (branch.path === name) return { ...branch, value };
  if (value === undefined) return branch;
  let shared = 0;
  while (name[shared] === branch.path[shared]) shared++;
  const fork = withChild(leaf<Value>(name.slice(0, shared), undefined), branch.path, branch);
  return shared === name.length ? { ...fork, value } : withChild(fork, name, leaf(name, value));
}

function withChild<Value>(parent: Branch<Value>, towards: string, child: Branch<Value> | undefined): Branch<Value> {
  const { path, value } = parent;
  const replaced = childTowards(parent, towards);
  const children = parent.children.filter((each) => each !== replaced).concat(child ?? []);
  return { path, value, initials: children.map((each) => each.path.charAt(path.length)).join(""), children };
}

/** A branch stays only while it holds a value or forks. */
function pruned<Value>(branch: Branch<Value>): Branch<Value> | undefined {
  return branch.value === undefined && branch.children.length < 2 ? branch.children[0] : branch;
}
