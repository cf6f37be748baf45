// A page's token is the key of the last item that it looked at, so any controller can go on from it.
import type { Page } from "../messages.ts";
import { invalidRequest } from "./results.ts";

const DEFAULT_PAGE_SIZE = 1_000;
export const MAX_PAGE_SIZE = 10_000;

export function pageSizeOf(page: Page | null): number {
  const size = page?.size || DEFAULT_PAGE_SIZE;
  if (size < 0) throw invalidRequest(`The page size is ${size}.`, `Give 1 to ${MAX_PAGE_SIZE}, or leave it out.`);
  return Math.min(size, MAX_PAGE_SIZE);
}

/** For a list that a Kafka handler gives whole. No key may be empty. */
export function pageOf<Item>(
  all: readonly Item[],
  keyOf: (item: Item) => string,
  page: Page | null,
): { items: Item[]; nextPageToken: string } {
  const size = pageSizeOf(page);
  const token = page?.token ?? "";
  const rest = all
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ key }) => key > token)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const nextPageToken = rest.length > size ? (rest[size - 1]?.key ?? "") : "";
  return { items: rest.slice(0, size).map(({ item }) => item), nextPageToken };
}
