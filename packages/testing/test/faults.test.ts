import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { ConfigMap } from '@sdk/core/kinds';
import { describe, expect, onTestFinished } from 'vitest';
import { eventually, type FaultProxy } from '../src/index.js';
import { it as base } from '../src/vitest/index.js';

interface Seen {
  code?: number;
  headers?: Record<string, unknown>;
  chunks: Buffer[];
  text: string;
  end?: 'clean' | 'cut';
}

/** One request without the SDK's client, whose retries would hide what the proxy did. The result fills as it comes. */
function send(proxy: FaultProxy, protocol: string, path: string, body?: object): Seen {
  const { clusters, users } = JSON.parse(readFileSync(proxy.kubeconfig, 'utf8'));
  const ca = Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64');
  const headers = { authorization: `Bearer ${users[0].user.token}`, 'content-type': 'application/json' };
  const method = body ? 'POST' : 'GET';
  const seen: Seen = { chunks: [], text: '' };
  const cut = () => (seen.end ??= 'cut');
  const read = (stream: Readable) =>
    stream.on('error', cut).on('data', (chunk: Buffer) => {
      seen.chunks.push(chunk);
      seen.text = Buffer.concat(seen.chunks).toString();
    });
  if (protocol === 'h2') {
    const session = http2.connect(proxy.server, { ca }).on('error', cut);
    onTestFinished(() => session.destroy());
    const stream = session.request({ ':method': method, ':path': path, ...headers }, { endStream: false });
    stream.on('response', (got) => Object.assign(seen, { code: got[':status'], headers: got }));
    read(stream).on('close', () => (seen.end ??= stream.rstCode ? 'cut' : 'clean'));
    stream.end(body && JSON.stringify(body));
  } else {
    const onResponse = (response: IncomingMessage) => {
      Object.assign(seen, { code: response.statusCode, headers: response.headers });
      read(response).on('end', () => (seen.end ??= 'clean'));
    };
    https
      .request(proxy.server + path, { method, headers, ca, agent: false }, onResponse)
      .on('error', cut)
      .end(body && JSON.stringify(body));
  }
  return seen;
}

const ended = (seen: Seen) => eventually(() => seen.end !== undefined && seen);
const events = ({ text }: Seen) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

describe.each(['h2', 'http/1.1'])('over %s, the fault proxy', (protocol) => {
  const it = base.extend<{ ask: (query?: string, body?: object) => Seen; add: (name: string) => Promise<unknown> }>({
    ask: ({ proxy, namespace }, use) =>
      use((query = '', body) => send(proxy, protocol, `/api/v1/namespaces/${namespace}/configmaps${query}`, body)),
    add: ({ client }, use) => use((name) => client.create(ConfigMap, { metadata: { name }, data: { text: 'żółć' } })),
  });

  it('answers with a status as often as the rule says', async ({ proxy, ask, namespace }) => {
    const rule = proxy.inject(
      { type: 'status', code: 429, retryAfterSeconds: 2 },
      { match: { verb: 'list' }, skip: 1, times: 1 },
    );
    expect((await ended(ask())).code).toBe(200);
    const refused = await ended(ask());
    expect(refused).toMatchObject({ code: 429, headers: { 'retry-after': '2' } });
    expect(JSON.parse(refused.text)).toMatchObject({ kind: 'Status', reason: 'TooManyRequests' });
    expect((await ended(ask())).code).toBe(200);
    expect(rule.hits).toBe(1);
    expect(proxy.requests()[1]).toMatchObject({ resource: 'configmaps', namespace, protocol, fault: 'status' });
  });

  it('loses a write before it lands, or its reply after', async ({ proxy, ask, client, namespace }) => {
    proxy.inject({ type: 'drop' }, { times: 1 });
    proxy.inject({ type: 'lose-reply' }, { times: 1 });
    proxy.inject({ type: 'status', code: 500, landed: true }, { times: 1 });
    for (const name of ['dropped', 'lost']) {
      const { end, code } = await ended(ask('', { metadata: { name } }));
      expect([end, code]).toEqual(['cut', undefined]);
    }
    expect((await ended(ask('', { metadata: { name: 'refused' } }))).code).toBe(500);
    expect((await client.list(ConfigMap, { namespace })).map(({ metadata }) => metadata.name)).toEqual([
      'lost',
      'refused',
    ]);
  });

  it('holds a write until the rule is removed', async ({ proxy, ask, client }) => {
    const hold = proxy.inject({ type: 'hold' });
    const seen = ask('', { metadata: { name: 'a' } });
    await eventually(() => hold.hits === 1);
    expect(await client.find(ConfigMap, 'a')).toBeUndefined();
    hold.remove();
    expect((await ended(seen)).code).toBe(201);
  });

  it('cuts or expires a watch after some events', async ({ proxy, ask, add }) => {
    await add('a');
    await add('b');
    proxy.inject({ type: 'cut', afterEvents: 1 }, { times: 1 });
    const cut = await ended(ask('?watch=1'));
    expect([cut.end, events(cut).length, cut.text.endsWith('\n')]).toEqual(['cut', 1, false]);
    proxy.inject({ type: 'expire', afterEvents: 2 });
    const expired = await ended(ask('?watch=1'));
    expect(expired).toMatchObject({ code: 200, end: 'clean' });
    expect(events(expired)).toMatchObject([
      { type: 'ADDED' },
      { type: 'ADDED' },
      { type: 'ERROR', object: { code: 410 } },
    ]);
    expect((await ended(ask())).code).toBe(410);
  });

  it('splits, lags and delays without changing a byte', async ({ proxy, ask, add }) => {
    await add('a');
    const whole = await ended(ask('/a'));
    proxy.inject({ type: 'split', maxBytes: 8 }, { times: 1 });
    const split = await ended(ask('/a'));
    expect(split.text).toBe(whole.text);
    expect(split.chunks.length).toBeGreaterThan(10);
    for (const type of ['lag', 'delay'] as const) {
      proxy.inject({ type, ms: 200 }, { times: 1 });
      const began = performance.now();
      expect((await ended(ask('/a'))).text).toBe(whole.text);
      expect(performance.now() - began).toBeGreaterThan(195);
    }
  });

  it('stalls open watches, and delivers their events afterwards', async ({ proxy, ask, add }) => {
    const stalled = ask('?watch=1');
    await eventually(() => stalled.code === 200);
    expect(proxy.stallWatches().hits).toBe(1);
    proxy.inject({ type: 'stall' }, { times: 1 });
    const stalledByRule = ask('?watch=1');
    await eventually(() => stalledByRule.code === 200);
    const free = ask('?watch=1');
    await add('a');
    await eventually(() => events(free).length === 1);
    expect(stalled.text + stalledByRule.text).toBe('');
    proxy.heal();
    await eventually(() => events(stalled).length === 1 && events(stalledByRule).length === 1);
  });

  it('ends open watches in each way', async ({ proxy, ask }) => {
    const outcomes = [];
    for (const how of ['cut', 'end', 'expire'] as const) {
      const seen = ask('?watch=1');
      await eventually(() => seen.code === 200);
      expect(proxy.endWatches(how, { resource: 'secrets' })).toBe(0);
      expect(proxy.endWatches(how)).toBe(1);
      outcomes.push([(await ended(seen)).end, events(seen).map(({ object }) => object.code)]);
    }
    expect(outcomes).toEqual([
      ['cut', []],
      ['clean', []],
      ['clean', [410]],
    ]);
  });

  it('silences, cuts and refuses connections', async ({ proxy, ask, add }) => {
    const dead = ask('?watch=1');
    await eventually(() => dead.code === 200);
    proxy.silenceConnections();
    const live = ask('?watch=1');
    await add('a');
    await eventually(() => events(live).length === 1);
    expect([dead.text, dead.end]).toEqual(['', undefined]);
    proxy.cutConnections();
    expect((await ended(live)).end).toBe('cut');
    await proxy.outage(async () => expect((await ended(ask())).code).toBeUndefined());
    expect((await ended(ask())).code).toBe(200);
  });
});

base('the fault proxy keeps a user who they are', async ({ cluster }) => {
  const user = await cluster.createUser({ groups: ['a', 'b'], rules: [] });
  const proxy = await cluster.createProxy({ as: user, http2: false });
  const { stdout } = await proxy.kubectl(['auth', 'whoami', '-o', 'json']);
  expect(JSON.parse(stdout).status.userInfo).toMatchObject({
    username: user.user,
    groups: ['a', 'b', 'system:authenticated'],
  });
  expect(new Set(proxy.requests().map(({ protocol }) => protocol))).toEqual(new Set(['http/1.1']));
});

base("the fault proxy's GOAWAY makes the client open another connection", async ({ proxy }) => {
  await proxy.client.list(ConfigMap);
  proxy.goAway();
  await proxy.client.list(ConfigMap);
  expect(proxy.connections()).toBe(2);
});
