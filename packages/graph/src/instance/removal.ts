import type { Client } from '@sdk/core';
import { mapConcurrently } from '@sdk/core/internal';
import { annotations } from '../definition/names.js';
import { identify } from '../pass/objects.js';
import type { Member } from './members.js';

const DELETES_AT_ONCE = 16;

/**
 * Deletes members in reverse waves, each wave gone before the next begins. Those without a wave go last.
 *
 * `remaining` is asked again after each wave, so waves that go at once all go in one call.
 *
 * @returns A sentence for each object that holds up the rest; none if all are gone.
 */
export async function removeInWaves(client: Client, remaining: () => Member[]): Promise<string[]> {
  const asked = new Set<string>();
  for (;;) {
    const members = remaining();
    const highest = members.reduce((most, member) => Math.max(most, waveOf(member)), 0);
    const wave = members.filter((member) => waveOf(member) === highest);
    const untouched = wave.filter(
      ({ object: { metadata } }) => !metadata.deletionTimestamp && !asked.has(metadata.uid),
    );
    if (untouched.length === 0) return wave.map(describeLingering);
    await mapConcurrently(untouched, DELETES_AT_ONCE, async ({ kind, object }) => {
      asked.add(object.metadata.uid);
      await client.delete(kind, object);
    });
  }
}

function waveOf({ object }: Member): number {
  const wave = Number(object.metadata.annotations?.[annotations.applyOrder]);
  return Number.isSafeInteger(wave) && wave > 0 ? wave : 0;
}

function describeLingering({ object }: Member): string {
  const { finalizers = [] } = object.metadata;
  return `waiting for ${identify(object)} to be deleted${finalizers.length > 0 ? ` (held by ${finalizers.join(', ')})` : ''}`;
}
