import { expect, it } from 'vitest';
import { eventually } from './eventually.js';

it('tries again after an error, false and null, and returns the first other value', async () => {
  const answers = [() => Promise.reject(new Error('no')), () => false, () => null, () => 0];
  expect(await eventually<unknown>(() => answers.shift()!())).toBe(0);
});

it('quotes the last failure when it times out', async () => {
  const cause = new Error('still Pending');
  await expect(eventually(() => Promise.reject(cause), { timeout: 30, what: 'the Pod' })).rejects.toMatchObject({
    message: 'Timed out after 30 ms waiting for the Pod: still Pending',
    cause,
  });
});

it('does not wait for a check that hangs', async () => {
  const hang = () => new Promise(() => {});
  await expect(eventually(hang, { timeout: 10 })).rejects.toThrow('the check never returned');
  await expect(eventually(hang, { signal: AbortSignal.timeout(10) })).rejects.toMatchObject({ name: 'TimeoutError' });
});
