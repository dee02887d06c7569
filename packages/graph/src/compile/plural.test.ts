import { expect, it } from 'vitest';
import { kroPlural } from './plural.js';

it.each(
  Object.entries({
    WebApp: 'webapps',
    NetworkPolicy: 'networkpolicies',
    Gateway: 'gateways',
    Ingress: 'ingresses',
    Sandbox: 'sandboxes',
    SearchIndex: 'searchindices',
    Database: 'databases',
    Cache: 'caches',
    Redis: 'redis',
    Prometheus: 'prometheuses',
    Repo: 'repoes',
    Lambda: 'lambda',
    Quota: 'quotas',
    Alias: 'aliases',
    Settings: 'settings',
    Service: 'services',
  }),
)('gives %s the plural %s, as kro does', (kind, plural) => {
  expect(kroPlural(kind)).toBe(plural);
});
