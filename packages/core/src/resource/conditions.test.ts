import { expect, it } from 'vitest';
import { withCondition } from './conditions.js';

it('moves the transition time only with the status', () => {
  const old = { type: 'Ready', status: 'True', reason: 'A', message: '', lastTransitionTime: 'then' } as const;
  expect(withCondition([old], { type: 'Ready', status: true, reason: 'B' })).toEqual([{ ...old, reason: 'B' }]);
  expect(withCondition([old], { type: 'Ready', status: false, reason: 'B' })[0]?.lastTransitionTime).toMatch(/:\d\dZ$/);
});

it('cuts a long message to text that the server stores as it is', () => {
  const [condition] = withCondition([], {
    type: 'Ready',
    status: false,
    reason: 'A',
    message: `x${'😀'.repeat(20_000)}`,
  });
  expect(condition?.message.slice(32_765)).toBe('😀\ufffd');
});
