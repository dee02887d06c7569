import { Job, Pod } from '@sdk/core/kinds';
import { expectTypeOf } from 'vitest';
import { defineReader } from './reader.js';
import { createReaders } from './readers.js';
import { current } from './verdict.js';

defineReader(Job, async (job, { next, list }) => {
  expectTypeOf(job.status?.succeeded).toEqualTypeOf<number | undefined>();
  expectTypeOf((await list(Pod))[0]?.status?.podIP).toEqualTypeOf<string | undefined>();
  return job.status?.succeeded ? current('done') : next();
});
defineReader(Job, { when: (job) => job.spec?.suspend === true }, () => current());
defineReader({ group: '*.upbound.io' }, (object) => void expectTypeOf(object['status']).toBeUnknown());
// @ts-expect-error A Job has no such field.
defineReader(Job, (job) => (job.status?.readyReplicas ? current() : undefined));
// @ts-expect-error A boolean is no verdict.
defineReader(Job, () => true);
void createReaders().read({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, status: {} });
