// A metric is read when it is scraped, so keeping one costs nothing in between.

export interface Sample {
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
}

/** Undefined leaves the metric out of this scrape. */
export type Reading = number | readonly Sample[] | undefined;

export interface MetricDefinition<Source> {
  /** One that ends in `_total` is a counter, and any other a gauge. */
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly string[];
  read(source: Source): Reading | Promise<Reading>;
}

export type Metric = MetricDefinition<void>;

export function metricsOf<Source>(definitions: readonly MetricDefinition<Source>[], source: Source): Metric[] {
  return definitions.map((definition) => ({ ...definition, read: () => definition.read(source) }));
}
