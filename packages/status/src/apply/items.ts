import type { Client, Kind, KindName, Manifest, Problem } from '@sdk/core';
import { didYouMean, isMap, messageOf, type Path } from '@sdk/core/internal';
import { field } from '../builtin/fields.js';
import { problemAt } from '../live/origin.js';
import { describeRef, idOf, refOf } from '../live/ref.js';
import { kindKey, namingProblems, refAsGiven, resolveKinds, type Subject } from '../live/targets.js';
import { annotation, dependsOnAnnotation, mutationAnnotation, parseDependsOn } from './annotations.js';
import { checkTarget, parseSubstitutions, type Substitution } from './mutation.js';
import type { Reference } from './graph.js';

/** One object of the input. It is invalid if it has problems. */
export interface Item extends Subject {
  readonly kind: KindName;
  readonly manifest: Manifest;
  readonly references: Reference[];
  readonly substitutions: Substitution[];
  readonly problems: Problem[];
  report(path: Path, message: string): void;
}

/** Checks each object by itself and against discovery. Nothing is written. */
export async function itemsOf(client: Client, objects: readonly Manifest[]): Promise<Item[]> {
  const named = objects.filter((object) => namingProblems(object).length === 0);
  const kinds = await resolveKinds(client, named, undefined);
  let served: Promise<Kind[]> | undefined;
  const items: Item[] = [];
  for (const [index, manifest] of objects.entries()) {
    const given = refAsGiven(manifest ?? {});
    const { kind, definedInSet } = kinds.get(kindKey(given)) ?? {};
    const namespace = kind?.namespaced === false ? undefined : (given.namespace ?? client.namespace);
    const ref = refOf({ apiVersion: given.apiVersion ?? '', kind: given.kind ?? '' }, namespace, given.name);
    const problems: Problem[] = [];
    const report = (path: Path, message: string): void => void problems.push(problemAt(manifest, index, path, message));
    const item: Item = {
      id: idOf(ref),
      ref,
      kind: kind ?? ref,
      definedInSet,
      manifest,
      references: [],
      substitutions: [],
      problems,
      report,
    };
    items.push(item);
    for (const [path, message] of namingProblems(manifest)) report(path, message);
    if (problems.length > 0) continue;
    if (!kind) {
      const known = [...(await (served ??= client.discover())), ...[...kinds.values()].map((one) => one.kind)];
      report(['kind'], unknownKind(ref, known));
    } else if (!kind.namespaced && given.namespace) {
      report(['metadata', 'namespace'], `a ${ref.kind} is at cluster scope, and has no namespace`);
    }
    checkStringMaps(item);
    await readAnnotations(item);
  }
  reportDuplicates(items);
  return items;
}

function unknownKind({ apiVersion, kind }: KindName, known: readonly Kind[]): string {
  const elsewhere = new Set(known.filter((other) => other.kind === kind).map((other) => other.apiVersion));
  const hint = elsewhere.size
    ? ` There is one in ${[...elsewhere].join(' and ')}.`
    : didYouMean(
        kind,
        known.map((other) => other.kind),
      );
  return `the server has no ${kind} in ${apiVersion}, and no CRD among these objects defines it.${hint}`;
}

function checkStringMaps(item: Item): void {
  if (!isMap(item.manifest.metadata)) return item.report(['metadata'], 'the object has no metadata');
  for (const name of ['labels', 'annotations']) {
    const map = field(item.manifest, 'metadata', name) ?? {};
    if (!isMap(map)) item.report(['metadata', name], 'must be a map');
    for (const [key, value] of Object.entries(isMap(map) ? map : {})) {
      if (typeof (value ?? '') !== 'string')
        item.report(['metadata', name, key], 'must be a string. Put it in quotes.');
    }
  }
}

async function readAnnotations(item: Item): Promise<void> {
  for (const key of [dependsOnAnnotation, mutationAnnotation]) {
    const value = annotation(item.manifest, key);
    if (!value) continue;
    try {
      if (key === dependsOnAnnotation) {
        item.references.push(...parseDependsOn(value).map((target) => ({ target, annotation: key })));
        continue;
      }
      for (const substitution of await parseSubstitutions(value)) {
        checkTarget(item.manifest, substitution);
        item.substitutions.push(substitution);
        item.references.push({ target: substitution.source, annotation: key });
      }
    } catch (error) {
      item.report(['metadata', 'annotations', key], messageOf(error));
    }
  }
}

function reportDuplicates(items: readonly Item[]): void {
  const first = new Map<string, Item>();
  for (const item of items) {
    const earlier = item.ref.name ? first.get(item.id) : undefined;
    if (!earlier) {
      first.set(item.id, item);
      continue;
    }
    for (const twin of earlier.problems.length > 0 ? [item] : [earlier, item]) {
      twin.report(['metadata', 'name'], `${describeRef(item.ref)} is given more than once`);
    }
  }
}
