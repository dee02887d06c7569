// One replica with the default Lease times. It prints a line for each pass.
import { controller, createOperator } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';

const operator = createOperator({ name: 'handover', namespaces: ['default'], leaderElection: true });
await operator.use(controller({ for: ConfigMap, reconcile: () => console.log('Reconciled') })).run();
