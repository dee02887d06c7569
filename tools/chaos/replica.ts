// One replica of the operator under test. It is written as a user would write it, apart from its quick pings and short Lease.
import { createClient, createOperator } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { handlers, to } from '@sdk/handlers';
import { AWAY, childrenOf, Fleet, HOME, recordOf, Widget } from './resources.js';

const widgets = handlers(Widget)
  .on(['create', 'update'], { id: 'record', to: to.status('handled') }, async ({ cause, object, spec, client }) => {
    if (cause === 'create') await client.apply(ConfigMap, { metadata: recordOf(object) });
    return { revision: spec.revision };
  })
  .on('delete', { id: 'erase' }, async ({ object, client }) => {
    await client.delete(ConfigMap, recordOf(object));
  })
  .on(
    'reconcile',
    { id: 'parts', owns: [ConfigMap], to: [to.statusRoot(), to.owners({ kind: Fleet, field: 'status.members.{}' })] },
    async ({ name, spec, children }) => {
      for (const child of childrenOf(name, spec)) await children.apply(ConfigMap, child);
      return { revision: spec.revision };
    },
  );

const leaseDuration = Number(process.argv[2]);
const operator = createOperator({
  name: 'chaos',
  namespace: HOME,
  namespaces: [HOME, AWAY],
  env: {},
  client: await createClient({ pingInterval: leaseDuration / 3 }),
  leaderElection: { leaseDuration },
}).use(widgets, { name: 'herald', setup: (runtime) => runtime.work(() => void process.send?.('leading')) });

process.on('uncaughtExceptionMonitor', () => process.send?.('crashed'));
process.on('disconnect', () => process.exit(1));
process.channel?.unref();
await operator.run();
