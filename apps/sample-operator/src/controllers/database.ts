import { PersistentVolumeClaim, Service, StatefulSet } from '@sdk/core/kinds';
import { handlers, to } from '@sdk/handlers';
import { DatabaseUser } from '../api/v1alpha1/database-user.js';
import { Database } from '../api/v1alpha1/database.js';
import { readers } from '../readers.js';
import { ADMIN, passwordOf } from './database-user.js';

const labelsOf = (name: string): Record<string, string> => ({ 'sample.opsdk.dev/database': name });

export const databaseController = handlers(Database)
  .on('create', { id: 'createdAt' }, ({ started }) => started.toISOString())

  .on(
    'reconcile',
    { id: 'server', owns: [DatabaseUser, Service, StatefulSet], to: to.statusRoot() },
    async ({ name, namespace, spec, children, setCondition }) => {
      const labels = labelsOf(name);
      // A user that leaves spec.users is no longer applied, and so is deleted.
      for (const user of new Set([ADMIN, ...spec.users])) {
        await children.apply(DatabaseUser, { metadata: { name: `${name}-${user}` }, spec: { database: name, user } });
      }
      await children.apply(Service, { metadata: { name }, spec: { selector: labels, ports: [{ port: 5432 }] } });
      const container = {
        name: 'postgres',
        image: spec.image,
        env: [passwordOf(`${name}-${ADMIN}`, 'POSTGRES_PASSWORD')],
        resources: { requests: { memory: spec.memory } },
        readinessProbe: { tcpSocket: { port: 5432 } },
        volumeMounts: [{ name: 'data', mountPath: '/var/lib/postgresql/data', subPath: 'data' }],
      };
      const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
      const server = await children.apply(StatefulSet, {
        metadata: { name },
        spec: {
          replicas: 1,
          serviceName: name,
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [container] } },
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
        },
      });

      const { status, message } = await readers.read(server);
      setCondition({ type: 'Ready', status: status === 'Current', reason: status, message });
      return { host: status === 'Current' ? `${name}.${namespace}.svc` : null };
    },
  )

  // A StatefulSet leaves its claims behind. A finalizer holds the Database until this has run.
  .on(
    'delete',
    { id: 'volumes', uses: [{ kind: PersistentVolumeClaim, verbs: ['list', 'delete'] }] },
    async ({ name, namespace, client, log }) => {
      for (const claim of await client.list(PersistentVolumeClaim, { namespace, labelSelector: labelsOf(name) })) {
        await client.delete(PersistentVolumeClaim, claim);
        log.info(`Deleted the volume ${claim.metadata.name}`);
      }
    },
  );
