import { ConnectionError, type Client } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { it } from '@sdk/testing/vitest';
import { beforeEach, describe, expect, vi } from 'vitest';
import { failureOf, open } from './logins.js';

const metadata = { name: 'a' };

/** Resolves once a watch of the ConfigMap "a" is open, with its first change or else its error. */
async function watchOne(client: Client, timeoutSeconds?: number): Promise<{ outcome: Promise<unknown> }> {
  const scope = { namespace: client.namespace, fieldSelector: 'metadata.name=a', resourceVersion: '0', timeoutSeconds };
  const first = async (onOpen: () => void): Promise<unknown> => {
    for await (const { type } of client.watch(ConfigMap, { ...scope, onOpen })) if (type !== 'BOOKMARK') return type;
    return 'ended';
  };
  return new Promise((resolve, reject) => {
    const outcome: Promise<unknown> = first(() => resolve({ outcome })).catch((error: Error) => (reject(error), error));
  });
}

describe.for([
  { protocol: 'h2', http2: true },
  { protocol: 'http/1.1', http2: false },
])('over $protocol', ({ protocol, http2 }) => {
  it('reuses its connection', async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, http2 });
    await proxy.client.create(ConfigMap, { metadata });
    const opened = proxy.connections();
    for (let n = 0; n < 10; n++) await proxy.client.patch(ConfigMap, 'a', { data: { n: `${n}` } });
    await proxy.client.find(ConfigMap, 'missing');
    await proxy.client.get(ConfigMap, 'a');
    expect(proxy.connections()).toBe(opened);
    expect(proxy.requests({ protocol })).toHaveLength(13);
  });

  it('repeats a read that broke, but never a write', async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, http2 });
    proxy.inject({ type: 'lose-reply' }, { times: 1 });
    const error = await failureOf(proxy.client.create(ConfigMap, { metadata }));
    expect(error).toMatchObject({ name: 'ConnectionError', sent: true });
    expect(error.message).toMatch(/^Cannot create configmaps "a" in namespace .* Lost the connection/);
    proxy.inject({ type: 'drop' }, { times: 1 });
    proxy.inject({ type: 'cut' }, { times: 1 });
    expect(await proxy.client.get(ConfigMap, 'a')).toMatchObject({ metadata });
    proxy.inject({ type: 'drop' });
    await expect(proxy.client.delete(ConfigMap, 'a')).rejects.toThrow(ConnectionError);
    await expect(proxy.client.list(ConfigMap)).rejects.toThrow(ConnectionError);
    const verbs = proxy.requests().map(({ verb }) => verb);
    expect(verbs.join(' ')).toBe('create get get get delete list list list list');
  });

  it('gives up on a request that gets no answer', async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, http2 });
    proxy.inject({ type: 'stall' });
    const client = await open({ kubeconfig: proxy.kubeconfig, timeout: '200ms' });
    await expect(client.request({ path: '/version' })).rejects.toThrow('no answer after 200ms');
  });

  it('does not take text that was cut off for the whole', async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, http2 });
    await proxy.client.create(ConfigMap, { metadata });
    let attempts = 0;
    const client = proxy.client.with({ onRequest: () => attempts++ });
    const stall = proxy.inject({ type: 'stall' }, { times: 1 });
    const answer = client.request({ path: '/livez/ping' });
    await eventually(() => stall.hits === 1);
    await proxy.client.get(ConfigMap, 'a');
    proxy.cutConnections();
    expect([await answer, attempts]).toEqual(['ok', 2]);
  });

  it('ends a watch on its signal, and on close', async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, http2 });
    const stop = new AbortController();
    const [one, two] = [await watchOne(proxy.client.with({ signal: stop.signal })), await watchOne(proxy.client)];
    stop.abort(new Error('enough'));
    expect(await one.outcome).toBe(stop.signal.reason);
    await eventually(() => proxy.watches().length === 1);
    proxy.client.close();
    expect(await two.outcome).toBeInstanceOf(ConnectionError);
    await eventually(() => proxy.watches().length === 0);
    await expect(proxy.client.get(ConfigMap, 'a')).rejects.toThrow('the client was closed');
  });
});

describe('Retry-After', () => {
  it.for([429, 503])('repeats a write that got %d, ten times at most', async (code, { proxy }) => {
    proxy.inject({ type: 'status', code, retryAfterSeconds: 0 }, { times: 21 });
    await expect(proxy.client.create(ConfigMap, { metadata })).rejects.toMatchObject({ code });
    expect(proxy.requests()).toHaveLength(11);
    expect(await proxy.client.create(ConfigMap, { metadata })).toMatchObject({ metadata });
  });

  it.for([409, 429, 500])('does not repeat a write that got %d without it', async (code, { proxy }) => {
    proxy.inject({ type: 'status', code }, { times: 1 });
    await expect(proxy.client.create(ConfigMap, { metadata })).rejects.toMatchObject({ code });
  });

  it('waits as long as it says', async ({ proxy }) => {
    proxy.inject({ type: 'status', code: 429, retryAfterSeconds: 1 }, { times: 1 });
    const began = performance.now();
    await proxy.client.create(ConfigMap, { metadata });
    expect(performance.now() - began).toBeGreaterThan(950);
  });

  it('stops waiting on any of its signals, and on close', { timeout: 50_000 }, async ({ proxy }) => {
    proxy.inject({ type: 'status', code: 429, retryAfterSeconds: 60 });
    const scope = new AbortController();
    let answers = 0;
    const client = proxy.client.with({ onResponse: () => answers++ });
    const one = failureOf(
      client.with({ signal: scope.signal }).get(ConfigMap, 'a', { signal: new AbortController().signal }),
    );
    const two = failureOf(client.get(ConfigMap, 'a'));
    await eventually(() => answers === 2);
    scope.abort(new Error('enough'));
    expect(await one).toBe(scope.signal.reason);
    client.close();
    expect((await two).message).toContain('the client was closed');
  });
});

describe('HTTP/2', () => {
  it("opens more connections at the server's limit of streams", async ({ cluster, admin }) => {
    const proxy = await cluster.createProxy({ as: admin, maxConcurrentStreams: 3 });
    const watches = await Promise.all(Array.from({ length: 30 }, () => watchOne(proxy.client)));
    expect(proxy.connections()).toBe(10);
    await proxy.client.create(ConfigMap, { metadata });
    expect(new Set(await Promise.all(watches.map(({ outcome }) => outcome)))).toEqual(new Set(['ADDED']));
  });

  it('loses no write and no watch to GOAWAY', async ({ proxy }) => {
    const { outcome } = await watchOne(proxy.client);
    for (let round = 0; round < 5; round++) {
      proxy.goAway();
      await Promise.all([0, 1, 2].map((n) => proxy.client.create(ConfigMap, { metadata: { name: `n${round}${n}` } })));
    }
    await proxy.client.create(ConfigMap, { metadata });
    expect(await outcome).toBe('ADDED');
    expect(proxy.connections()).toBe(6);
  });
});

describe('dead links', () => {
  beforeEach(() => {
    // Time must also pass by itself, as a request that GOAWAY refused is sent again from a timer.
    vi.useFakeTimers({
      toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'],
      shouldAdvanceTime: true,
    });
    return () => vi.useRealTimers();
  });

  async function pass(seconds: number): Promise<void> {
    vi.advanceTimersByTime(seconds * 1000);
    await new Promise(setImmediate);
  }

  it.for([false, true])('drops a silent connection (after GOAWAY: %s)', async (draining, { proxy }) => {
    const { outcome } = await watchOne(proxy.client);
    if (draining) proxy.goAway();
    await proxy.client.request({ path: '/version' });
    proxy.silenceConnections();
    for (let round = 0; round < 4; round++) await pass(30);
    expect(String(await outcome)).toContain('the server does not answer pings');
    expect(await proxy.client.request({ path: '/version' })).toHaveProperty('major');
  });

  it('keeps a connection that answers', async ({ proxy }) => {
    await proxy.client.request({ path: '/version' });
    for (let round = 0; round < 6; round++) {
      await pass(15);
      await proxy.client.request({ path: '/version' });
    }
    expect(proxy.connections()).toBe(1);
  });

  it('ends a watch that outlives its time on a live connection', async ({ proxy }) => {
    proxy.inject({ type: 'stall' });
    const { outcome } = await watchOne(proxy.client, 10);
    await pass(15);
    expect(String(await outcome)).toContain('the watch went silent');
  });
});
