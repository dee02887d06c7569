import type { Client } from '@sdk/core';
import { getCondition } from '@sdk/core';
import {
  DaemonSet,
  Deployment,
  Job,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Service,
  StatefulSet,
} from '@sdk/core/kinds';
import { describe, expect } from 'vitest';
import { eventually } from '../src/index.js';
import { it } from '../src/vitest/index.js';

const containers = [{ name: 'main', image: 'app:1' }];

function workload(name: string, spec = {}, podSpec = {}): any {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers, ...podSpec } };
  return { metadata: { name }, spec: { selector: { matchLabels: labels }, template, ...spec } };
}

function job(name: string, restartPolicy: string, spec = {}): any {
  return { metadata: { name }, spec: { ...spec, template: { spec: { containers, restartPolicy } } } };
}

function statusBecomes(client: Client, kind: any, name: string, status: object): Promise<unknown> {
  return eventually(async () => expect(await client.get(kind, name)).toMatchObject({ status }));
}

const has = (type: string, status: string, more = {}) => ({
  conditions: expect.arrayContaining([expect.objectContaining({ type, status, ...more })]),
});

describe.concurrent('the simulated node', () => {
  it('rolls a Deployment out, holds it at a bad image, and removes its Pods', async ({
    cluster,
    client,
    namespace,
  }) => {
    await cluster.simulate({ namespace, image: 'app:2' }, 'crash');
    await client.create(Deployment, workload('web', { replicas: 2 }));
    await statusBecomes(client, Deployment, 'web', { availableReplicas: 2 });
    await client.patch(Deployment, 'web', {
      spec: { template: { spec: { containers: [{ name: 'main', image: 'app:2' }] } } },
    });
    await eventually(async () =>
      expect(JSON.stringify(await client.list(Pod, { namespace }))).toContain('CrashLoopBackOff'),
    );
    await statusBecomes(client, Deployment, 'web', { replicas: 3, updatedReplicas: 1, availableReplicas: 2 });
    await cluster.simulate({ namespace, image: 'app:2' }, 'ready');
    await statusBecomes(client, Deployment, 'web', { replicas: 2, updatedReplicas: 2, availableReplicas: 2 });
    await client.delete(Deployment, 'web');
    await eventually(async () => expect(await client.list(Pod, { namespace })).toEqual([]));
  });

  it("binds a StatefulSet's claims, and removes a volume with its claim", async ({ client }) => {
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '2Gi' } } },
    };
    await client.create(StatefulSet, workload('db', { replicas: 2, volumeClaimTemplates: [claim] }));
    await statusBecomes(client, StatefulSet, 'db', { readyReplicas: 2 });
    const bound = await client.get(PersistentVolumeClaim, 'data-db-1');
    expect(bound.status).toMatchObject({ phase: 'Bound', capacity: { storage: '2Gi' } });
    await statusBecomes(client, PersistentVolume, bound.spec.volumeName!, { phase: 'Bound' });
    await client.delete(StatefulSet, 'db');
    await client.delete(PersistentVolumeClaim, 'data-db-1');
    await eventually(async () => expect(await client.find(PersistentVolume, bound.spec.volumeName!)).toBeUndefined());
  });

  it('keeps a Pod waiting until a volume comes for its claim', async ({ client, namespace }) => {
    const shape = { accessModes: ['ReadWriteOnce'], storageClassName: namespace };
    await client.create(PersistentVolumeClaim, {
      metadata: { name: 'c' },
      spec: { ...shape, resources: { requests: { storage: '1Gi' } } },
    });
    const volumes = [{ name: 'v', persistentVolumeClaim: { claimName: 'c' } }];
    await client.create(Pod, { metadata: { name: 'p' }, spec: { containers, volumes } });
    await statusBecomes(
      client,
      Pod,
      'p',
      has('PodScheduled', 'False', { message: expect.stringContaining('"c" is not bound') }),
    );
    await client.create(PersistentVolume, {
      metadata: { name: namespace },
      spec: { ...shape, capacity: { storage: '1Gi' }, hostPath: { path: '/data' } },
    });
    await statusBecomes(client, Pod, 'p', has('Ready', 'True'));
  });

  it("runs a DaemonSet's Pod", async ({ client }) => {
    await client.create(DaemonSet, workload('agent', {}, { nodeSelector: { 'kubernetes.io/os': 'linux' } }));
    await statusBecomes(client, DaemonSet, 'agent', { desiredNumberScheduled: 1, numberAvailable: 1 });
  });

  it('completes Jobs, and fails them under either restart policy', async ({ cluster, client, namespace }) => {
    await cluster.simulate({ namespace, name: 'bad' }, 'fail', { exitCode: 3 });
    await client.create(Job, job('good', 'OnFailure', { completions: 2 }));
    await client.create(Job, job('bad-never', 'Never', { backoffLimit: 3 }));
    await client.create(Job, job('bad-restarting', 'OnFailure'));
    await statusBecomes(client, Job, 'good', { succeeded: 2, ...has('Complete', 'True') });
    await statusBecomes(client, Job, 'bad-never', { failed: 4, ...has('Failed', 'True') });
    await statusBecomes(client, Job, 'bad-restarting', has('Failed', 'True'));
    const [pod] = await client.list(Pod, { namespace, labelSelector: 'job-name=bad-never' });
    expect(pod?.status?.containerStatuses?.[0]?.state?.terminated?.exitCode).toBe(3);
  });

  it('lets a Job hang until it is told otherwise', async ({ cluster, client, namespace }) => {
    await cluster.simulate({ namespace }, 'hang');
    await client.create(Job, job('slow', 'Never'));
    await eventually(async () =>
      expect(await client.list(Pod, { namespace })).toMatchObject([{ status: { phase: 'Running' } }]),
    );
    expect(getCondition(await client.get(Job, 'slow'), 'Complete')).toBeUndefined();
    await cluster.simulate({ namespace, labels: { 'job-name': 'slow' } }, 'complete');
    await statusBecomes(client, Job, 'slow', has('Complete', 'True'));
  });

  it('stops at an init container as annotations say', async ({ client }) => {
    const initContainers = [
      { name: 'proxy', image: 'p', restartPolicy: 'Always' },
      { name: 'migrate', image: 'm' },
    ];
    const annotations = { 'opsdk.dev/simulate': 'crash', 'opsdk.dev/simulate-container': 'migrate' };
    await client.create(Pod, { metadata: { name: 'p', annotations }, spec: { containers, initContainers } });
    await statusBecomes(client, Pod, 'p', {
      phase: 'Pending',
      initContainerStatuses: [{ state: { running: {} } }, { state: { waiting: { reason: 'CrashLoopBackOff' } } }],
      containerStatuses: [{ state: { waiting: { reason: 'PodInitializing' } } }],
    });
    await client.patch(Pod, 'p', { metadata: { annotations: { 'opsdk.dev/simulate': null } } });
    await statusBecomes(client, Pod, 'p', { phase: 'Running', ...has('Ready', 'True') });
  });

  it('shows why a Pod does not start', async ({ client }) => {
    for (const name of ['unschedulable', 'image-pull-error', 'redy']) {
      await client.create(Pod, {
        metadata: { name, annotations: { 'opsdk.dev/simulate': name } },
        spec: { containers },
      });
    }
    const waits = (waiting: object) => ({ phase: 'Pending', containerStatuses: [{ state: { waiting } }] });
    await statusBecomes(client, Pod, 'unschedulable', has('PodScheduled', 'False', { reason: 'Unschedulable' }));
    await statusBecomes(client, Pod, 'image-pull-error', waits({ reason: 'ImagePullBackOff' }));
    await statusBecomes(client, Pod, 'redy', waits({ message: expect.stringContaining('"redy" is not a behavior') }));
  });

  it('gives an address only to the load balancers that it is asked for', async ({ cluster, client, namespace }) => {
    await cluster.simulate({ namespace, kind: 'Service', name: 'asked' }, 'ready');
    for (const name of ['other', 'asked']) {
      await client.create(Service, { metadata: { name }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } });
    }
    await statusBecomes(client, Service, 'asked', {
      loadBalancer: { ingress: [{ ip: expect.stringMatching(/^198\.18\./) }] },
    });
    expect((await client.get(Service, 'other')).status).toEqual({ loadBalancer: {} });
  });
});
