import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { messageOf, type Logger } from '../log/logger.js';
import type { MetricOptions, MetricRegistry } from './metric.js';

type Made<Type extends keyof MetricRegistry> = ReturnType<MetricRegistry[Type]>;

/** One operator's metrics, with those of the Node process. */
export class PrometheusRegistry implements MetricRegistry {
  readonly #registry = new Registry();
  readonly #shapes = new Map<string, string>();
  readonly #collectors: { name: string; collect: () => void | Promise<void> }[] = [];
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
    collectDefaultMetrics({ register: this.#registry });
  }

  counter(options: MetricOptions<string>): Made<'counter'> {
    return this.#once('counter', options, (config) => new Counter(config));
  }

  gauge(options: Parameters<MetricRegistry['gauge']>[0]): Made<'gauge'> {
    if (options.collect) this.#collectors.push({ name: options.name, collect: options.collect });
    return this.#once('gauge', options, (config) => new Gauge(config));
  }

  histogram({ buckets, ...options }: Parameters<MetricRegistry['histogram']>[0]): Made<'histogram'> {
    return this.#once(
      'histogram',
      options,
      (config) => new Histogram({ ...config, ...(buckets && { buckets: [...buckets] }) }),
    );
  }

  /** In Prometheus's text format. A gauge that cannot be collected keeps its last value. */
  async text(other?: { metrics(): Promise<string> }): Promise<string> {
    for (const { name, collect } of this.#collectors) {
      try {
        await collect();
      } catch (err) {
        this.#log.error({ err }, `The metric ${name} cannot be collected: ${messageOf(err)}`);
      }
    }
    const ours = await this.#registry.metrics();
    // Prometheus refuses a page that has a metric twice, and the user may collect the process's metrics too.
    const theirs = (await other?.metrics())?.split(/^(?=# HELP )/m) ?? [];
    return [ours, ...theirs.filter((family) => !this.#registry.getSingleMetric(family.split(' ', 3)[2] ?? ''))].join(
      '',
    );
  }

  #once<T>(
    type: string,
    { name, help, labels = [] }: MetricOptions<string>,
    create: (config: { name: string; help: string; labelNames: readonly string[]; registers: Registry[] }) => unknown,
  ): T {
    const shape = `${type} (${labels.join(', ')})`;
    const known = this.#shapes.get(name);
    if (known === shape) return this.#registry.getSingleMetric(name) as T;
    if (known) throw new Error(`The metric ${name} is declared as a ${known} and as a ${shape}`);
    const metric = create({ name, help, labelNames: labels, registers: [this.#registry] });
    this.#shapes.set(name, shape);
    return metric as T;
  }
}
