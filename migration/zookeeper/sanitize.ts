// Kafka's escaping of user names, client ids and principals. It leaves fewer characters alone than a URL's does.

export function sanitize(name: string): string {
  return name.replace(/[^A-Za-z0-9._-]+/g, (run) =>
    Buffer.from(run).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}

/** Undefined for text that Kafka would not have written, and so would never look up. */
export function desanitize(text: string): string | undefined {
  try {
    const name = decodeURIComponent(text);
    return sanitize(name) === text ? name : undefined;
  } catch {
    return undefined;
  }
}
