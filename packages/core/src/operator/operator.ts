import type { Client } from '../client/client.js';
import { createClient } from '../client/create-client.js';
import { createLogger, messageOf, type Logger } from '../log/logger.js';
import { toMillis, type Duration } from '../time/duration.js';
import type { Extension } from './extension.js';
import { installCrds } from './install-crds.js';
import { checkOperatorName } from './name.js';
import type { OperatorOptions } from './options.js';
import type { ManifestOptions, Manifests } from '../manifests/manifests.js';
import { OperatorRuntime } from './runtime.js';

/** A set of extensions that share one client, one cache and one life cycle. It can be started once. */
export interface Operator {
  readonly name: string;
  /** Adds extensions, before the start. */
  use(...extensions: Extension[]): this;
  /** Resolves when the caches are filled and the work has begun. If it rejects, nothing is left running. */
  start(): Promise<void>;
  /** Takes no new work, signals the running work, and waits for it until the grace period is over. */
  stop(): Promise<void>;
  /** Runs until SIGTERM, SIGINT or `stop()`. If the start fails, it logs why and sets the exit code to 1. */
  run(): Promise<void>;
  /** The CRDs, least RBAC and webhook configurations for a deployment. It reads no cluster and no environment. */
  manifests(options: ManifestOptions): Promise<Manifests>;
}

/** An operator without extensions. It does nothing until `start` or `run`. */
export function createOperator(options: OperatorOptions): Operator {
  checkOperatorName(options.name);
  const { namespaces } = options;
  if (namespaces && (!Array.isArray(namespaces) || namespaces.length === 0 || !namespaces.every(Boolean))) {
    throw new TypeError('"namespaces" must be a list of one or more names. Leave it out to serve all namespaces.');
  }
  return new OperatorProcess(options);
}

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

class OperatorProcess implements Operator {
  readonly name: string;
  readonly #options: OperatorOptions;
  readonly #gracePeriod: number;
  readonly #log: Logger;
  readonly #extensions: Extension[] = [];
  #runtime: OperatorRuntime | undefined;
  #ownClient: Client | undefined;
  #started = false;
  #stopping: Promise<void> | undefined;
  #abandoned = false;
  #onStopped: (() => void) | undefined;

  constructor(options: OperatorOptions) {
    this.name = options.name;
    this.#options = options;
    this.#gracePeriod = toMillis(options.gracePeriod ?? 25_000, 'gracePeriod');
    this.#log = options.log ?? createLogger();
  }

  use(...extensions: Extension[]): this {
    if (this.#started) throw new Error(`Operator ${this.name} has started. Call use() before start() or run().`);
    for (const extension of extensions) {
      if (typeof extension?.setup !== 'function')
        throw new TypeError('use() takes extensions, such as handlers(Kind) or controller({ ... }).');
      if (!this.#extensions.includes(extension)) this.#extensions.push(extension);
    }
    return this;
  }

  async start(): Promise<void> {
    if (this.#started || this.#stopping)
      throw new Error(`Operator ${this.name} can be started only once. Create a new one.`);
    this.#started = true;
    try {
      await this.#start();
    } catch (error) {
      // Being stopped while starting is no failure.
      if (this.#stopping) return;
      await this.stop();
      throw error;
    }
  }

  stop(): Promise<void> {
    return (this.#stopping ??= this.#stop());
  }

  async run(): Promise<void> {
    const stopped = new Promise<void>((resolve) => (this.#onStopped = resolve));
    // Without our listeners, a second signal ends the process at once.
    const release = (): void => SIGNALS.forEach((signal) => process.off(signal, onSignal));
    const onSignal = (signal: string): void => {
      release();
      this.#log.info(`Stopping on ${signal}`);
      void this.stop();
    };
    for (const signal of SIGNALS) process.on(signal, onSignal);
    try {
      await this.start();
      await stopped;
    } catch (error) {
      this.#log.error(`Operator ${this.name} cannot start. ${messageOf(error)}`);
      this.#log.debug({ err: error }, 'The error in full');
      process.exitCode = 1;
    } finally {
      release();
    }
    // Abandoned work may hold the process open for ever.
    if (this.#abandoned) setTimeout(() => process.exit(1), 1000).unref();
  }

  async manifests(deployment: ManifestOptions): Promise<Manifests> {
    const { manifestsOf } = await import('../manifests/manifests.js');
    const { name, client: _client, log: _log, env: _env, ...settings } = this.#options;
    return manifestsOf(name, settings, this.#extensions, deployment);
  }

  async #start(): Promise<void> {
    const { name, namespaces } = this.#options;
    const log = this.#log;
    const client =
      this.#options.client ?? (this.#ownClient = await createClient({ onWarning: once((text) => log.warn(text)) }));
    if (this.#stopping) return;
    const runtime = new OperatorRuntime({ name, namespaces, extensions: this.#extensions, client, log });
    this.#runtime = runtime;
    if (this.#options.installCrds) {
      const crds = this.#extensions.flatMap((extension) => extension.crds ?? []);
      await installCrds(runtime.client, crds, { fieldManager: name });
    }
    await runtime.prepare();
    runtime.startWork();
    log.info({ server: client.server, namespaces: namespaces?.join() ?? 'all' }, `Operator ${name} is running`);
  }

  async #stop(): Promise<void> {
    this.#abandoned = (await this.#runtime?.stop(this.#gracePeriod)) === false;
    this.#ownClient?.close();
    this.#onStopped?.();
  }
}

const MOST_WARNINGS = 1000;

/** The server repeats a deprecation warning with every request. */
function once(report: (text: string) => void): (text: string) => void {
  const seen = new Set<string>();
  return (text) => {
    if (seen.has(text)) return;
    if (seen.size >= MOST_WARNINGS) seen.clear();
    seen.add(text);
    report(text);
  };
}
