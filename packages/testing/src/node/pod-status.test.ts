import fc from 'fast-check';
import { expect, it } from 'vitest';
import { runningStatus } from './pod-status.js';

it('settles: a status that was written is not written again later', () => {
  const script = fc.record({
    behavior: fc.constantFrom('ready', 'complete', 'hang', 'crash', 'fail', 'image-pull-error', 'nonsense'),
    container: fc.constantFrom(undefined, 'sidecar', 'init', 'a'),
  });
  const restartPolicy = fc.constantFrom('Always', 'OnFailure', 'Never');
  fc.assert(
    fc.property(script, restartPolicy, (asked, policy) => {
      const initContainers = [{ name: 'sidecar', restartPolicy: 'Always' }, { name: 'init' }];
      const spec = { restartPolicy: policy, initContainers, containers: [{ name: 'a' }, { name: 'b' }] };
      const pod: any = { metadata: { uid: 'abcd' }, spec };
      const status = runningStatus(pod, asked, 1e12);
      expect(runningStatus({ ...pod, status }, asked, 2e12)).toEqual(status);
      // A ReplicaSet would replace an ended Pod without end.
      expect(policy === 'Always' && ['Succeeded', 'Failed'].includes(status.phase!)).toBe(false);
    }),
    { seed: 1, numRuns: 300 },
  );
});
