import { randomBytes } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { afterEach } from 'vitest';
import { z } from 'zod';
import { createLogger, createOperator, defineResource, type OperatorOptions } from '../../src/index.js';

export const LOOPBACK = { address: '127.0.0.1:0' };

export const unique = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

const cleanups: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});

/** Unlike `onTestFinished`, it runs while the test's clients are still open. */
export const atEnd = (cleanup: () => unknown) => void cleanups.push(cleanup);

/** An operator with a name of its own, whose log is kept. It is stopped after the test. */
export function testOperator(options: Partial<OperatorOptions>) {
  const logs: string[] = [];
  const log = createLogger({ destination: { write: (line) => logs.push(line) } });
  const operator = createOperator({ name: unique('op'), env: {}, log, ...options });
  atEnd(() => operator.stop());
  return Object.assign(operator, { logs });
}

/** A kind in a group of its own. */
export function widgetKind({ refined = false } = {}) {
  const spec = z.object({ size: z.int(), limit: z.int().optional(), color: z.string().optional() });
  return defineResource({
    group: `${unique('g')}.example.com`,
    version: 'v1',
    kind: 'Widget',
    conditions: true,
    spec: refined
      ? spec.refine(({ size, limit = Infinity }) => size <= limit, { path: ['size'], message: 'is above the limit' })
      : spec,
  });
}

/** A kind whose `v1` has `hostPort`, and whose stored `v2` has `host` and `port`. */
export function endpointKinds() {
  const common = { group: `${unique('g')}.example.com`, kind: 'Endpoint' };
  const v1 = defineResource({ ...common, version: 'v1', spec: z.object({ hostPort: z.string() }) });
  const hub = defineResource({ ...common, version: 'v2', spec: z.object({ host: z.string(), port: z.int() }) });
  const v2 = hub.withVersion(v1, {
    toHub({ spec }) {
      const [host = '', port] = spec.hostPort.split(':');
      if (!port) throw new Error('hostPort has no port');
      return { spec: { host, port: Number(port) } };
    },
    fromHub: ({ spec }) => ({ spec: { hostPort: `${spec.host}:${spec.port}` } }),
  });
  return { v1, v2 };
}

/** One request on a new connection. */
export function call(url: string, options: https.RequestOptions & { body?: string } = {}) {
  return new Promise<{ code: number; text: string; serial?: string }>((resolve, reject) => {
    const request = (url.startsWith('https') ? https : http).request(url, { agent: false, ...options }, (response) => {
      const serial = (response.socket as any).getPeerCertificate?.().serialNumber;
      response
        .toArray()
        .then((chunks) => resolve({ code: response.statusCode!, text: chunks.join(''), serial }), reject);
    });
    request.on('error', reject).end(options.body);
  });
}

/** A port that was free a moment ago, for a server whose URL must be known before it starts. */
export async function webhookPlace() {
  // Below the range from which the system gives ports to outgoing connections, so none of those can take it.
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const server = http.createServer();
    const free = await new Promise((resolve) =>
      server.once('error', () => resolve(false)).listen(port, '127.0.0.1', () => server.close(() => resolve(true))),
    );
    if (free) return { address: `127.0.0.1:${port}`, url: `https://127.0.0.1:${port}` };
  }
}
