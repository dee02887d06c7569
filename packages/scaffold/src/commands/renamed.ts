import { posix } from 'node:path';
import { controllersOf, testPath } from '../model/layout.js';
import { findResource, type Project } from '../model/project.js';
import type { Draft } from '../plan/draft.js';
import type { PluginFile } from '../plugins/plugin.js';

/**
 * Of two versions' controllers with one name, the later has its version in its path until the earlier is deleted.
 * This gives the new paths of its files. Those that the user has edited come with their text, and leave the draft.
 */
export function takeRenamed(
  draft: Draft,
  before: Project,
  after: Project,
  unedited: ReadonlyMap<string, PluginFile>,
): Map<string, string | undefined> {
  const moved = new Map<string, string | undefined>();
  const importOf = (path: string): string => `/${posix.basename(path, '.ts')}.js`;
  for (const resource of after.resources) {
    const old = findResource(before, resource);
    const earlier = old ? controllersOf(before, old) : [];
    for (const { name, path: to } of controllersOf(after, resource)) {
      const from = earlier.find((each) => each.name === name)?.path ?? to;
      if (from === to) continue;
      const take = (source: string, target: string, adapt = (text: string): string => text): void => {
        const text = draft.read(source);
        moved.set(target, undefined);
        if (text === undefined || text === unedited.get(source)?.content) return;
        moved.set(target, adapt(draft.bytes(source)!.toString()));
        draft.set(source, undefined);
      };
      take(from, to);
      take(testPath(from), testPath(to), (text) => text.replaceAll(importOf(from), importOf(to)));
    }
  }
  return moved;
}
