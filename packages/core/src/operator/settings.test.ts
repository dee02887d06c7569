import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { misspeltVariables, resolveSettings, SETTINGS, toEnvironment } from './settings.js';

describe('settings', () => {
  it('turn nothing on unasked', () => {
    const off = { election: undefined, probes: undefined, metrics: undefined, webhooks: undefined };
    expect(resolveSettings('op', {}, { OPSDK_METRICS_ADDRESS: '', OPSDK_LEASE_DURATION: '5s' })).toMatchObject({
      ...off,
      installCrds: false,
      checkRights: false,
    });
  });

  it('take each from its option, or else from its variable', () => {
    const env = {
      OPSDK_NAMESPACES: 'x',
      OPSDK_METRICS_ADDRESS: ':1',
      OPSDK_METRICS_SECURE: 'True',
      OPSDK_PROBES_ADDRESS: ':2',
      OPSDK_LEADER_ELECTION: '1',
    };
    expect(
      resolveSettings(
        'op',
        { namespaces: ['a'], metrics: { address: '[::1]:9' }, probes: false, leaderElection: false },
        env,
      ),
    ).toMatchObject({
      namespaces: ['a'],
      metrics: { address: { host: '::1', port: 9 }, secure: true },
      probes: undefined,
      election: undefined,
    });
    expect(resolveSettings('op', {}, { WATCH_NAMESPACE: 'a, b,a' }).namespaces).toEqual(['a', 'b']);
  });

  it("have client-go's times, scaled to the lease", () => {
    expect(resolveSettings('op', { leaderElection: true }, {}).election).toEqual({
      leaseName: 'op',
      leaseDuration: 15_000,
      renewDeadline: 10_000,
      retryPeriod: 2000,
    });
    expect(resolveSettings('op', { leaderElection: { leaseDuration: '3s' } }, {}).election).toMatchObject({
      renewDeadline: 2000,
      retryPeriod: 400,
    });
  });

  it('report every fault at once, under the name that was used', () => {
    const options: any = {
      leaderElecton: true,
      metrics: { port: 1 },
      probes: true,
      namespaces: [],
      shard: { labelSelector: 'a=b' },
    };
    const env = {
      OPSDK_LEADER_ELECTION: 'on',
      OPSDK_LEASE_RENEW_DEADLINE: '20s',
      OPSDK_GRACE_PERIOD: '30',
      OPSDK_WEBHOOKS_ADDRESS: ':70000',
      OPSDK_WEBHOOKS_URL: 'http://a',
      OPSDK_EVENTS: 'maybe',
    };
    let problems: any[] = [];
    try {
      resolveSettings('op', options, env);
    } catch (error: any) {
      problems = error.problems;
    }
    expect(problems.map(({ path }) => path)).toEqual([
      'leaderElecton',
      'metrics.port',
      'probes',
      'namespaces',
      'OPSDK_EVENTS',
      'OPSDK_GRACE_PERIOD',
      'OPSDK_WEBHOOKS_ADDRESS',
      'OPSDK_WEBHOOKS_URL',
      'shard.name (OPSDK_SHARD)',
      'leaderElection.renewDeadline (OPSDK_LEASE_RENEW_DEADLINE)',
    ]);
    expect(problems[0].message).toContain('Did you mean "leaderElection"?');
  });

  it("point out a misspelt variable, and leave the kubelet's and other programs' alone", () => {
    const names = [
      'OPSDK_LEADER_ELECT',
      'OPSDK_NAMESPACE',
      'OPSDK_SHARD',
      'OPSDK_PORT',
      'OPSDK_METRICS_PORT',
      'OPSDK_CACHE_DIR',
    ];
    expect(misspeltVariables(Object.fromEntries(names.map((name) => [name, 'x'])))).toEqual([
      'The variable OPSDK_LEADER_ELECT has no effect. Did you mean "OPSDK_LEADER_ELECTION"?',
      'The variable OPSDK_NAMESPACE has no effect. Did you mean "OPSDK_NAMESPACES"?',
    ]);
  });

  it('mean the same after a trip through the environment', () => {
    const options = {
      namespaces: ['a', 'b'],
      events: false,
      gracePeriod: 1500,
      leaderElection: { leaseDuration: '1m' },
      shard: { name: 's', labelSelector: { matchExpressions: [{ key: 'k', operator: 'In', values: ['x', 'y'] }] } },
      probes: { address: 8081 },
      webhooks: { address: '[::1]:9443', url: 'https://host:1' },
    };
    expect(resolveSettings('op', {}, toEnvironment(options))).toEqual(resolveSettings('op', options, {}));
  });

  it('are all in the table of the manual', () => {
    const manual = readFileSync(new URL('../../../../docs/production.md', import.meta.url), 'utf8');
    const listed = Array.from(manual.matchAll(/^\| (?:`([\w.]+)`)? *\| `(OPSDK_\w+)`/gm), ([, option, variable]) => [
      option,
      variable,
    ]);
    expect(listed).toEqual(
      Object.entries(SETTINGS).map(([option, [variable]]) => [
        option.startsWith('log.') ? undefined : option,
        variable,
      ]),
    );
  });
});
