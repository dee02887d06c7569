// A user's program that needs only the status package. The install check compiles and runs it outside the checkout.
import assert from 'node:assert/strict';
import { Job } from '@sdk/core/kinds';
import { createReaders, current, defineReader } from '@sdk/status';

export const readers = createReaders([
  defineReader(Job, (job, { next }) => {
    // @ts-expect-error -- The Kubernetes models arrive, down to the last level.
    assert.equal(job.spec.template.spec?.containers[0]?.imgae, undefined);
    return job.status?.succeeded ? current('migrated') : next();
  }),
]);

const metadata = { name: 'one', namespace: 'default', generation: 1 };
const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: {} }, status: { succeeded: 1 } };
assert.equal((await readers.read(job)).message, 'migrated');

// The catalog's rules are CEL, which is loaded on first use.
const conditions = [{ type: 'Ready', status: 'True', observedGeneration: 1 }];
const certificate = { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', metadata, status: { conditions } };
assert.equal((await readers.read(certificate)).status, 'Current');
