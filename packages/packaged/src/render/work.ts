import { InputError } from '@sdk/core';
import type { Manifest } from '@sdk/core';
import { checkName } from '../api/names.js';
import { entryOf } from '../package/definition.js';
import type { PipeFile, Place, Task } from '../package/definition.js';
import type { Wanted } from '../package/version.js';
import { readParameters } from '../parameters/parse.js';
import type { Values } from '../parameters/parse.js';
import { parseBoolean } from '../parameters/values.js';
import type { Outcome } from '../plan/step.js';
import { withConventions } from './conventions.js';
import { pipeName, pipePod } from './pipe.js';
import type { Scope } from './scope.js';

/** What a task asks of the cluster, with all of its templates rendered. */
export type Work =
  | { kind: 'apply' | 'delete'; objects: Manifest[] }
  | { kind: 'pipe'; pod: Manifest; files: { file: PipeFile; name: string }[] }
  | { kind: 'child'; name: string; release: Wanted; values: Values }
  | { kind: 'dummy'; outcome: Outcome };

/** The name of the Instance that a KudoOperator task makes, once its `package` is a name. */
export function childName(parent: string, { spec }: Task): string {
  return spec.instanceName ?? `${parent}-${spec.package}`;
}

function renderObjects(scope: Scope, place: Place, task: Task, kind: 'apply' | 'delete'): Work {
  const objects = (task.spec.resources ?? []).flatMap((template) =>
    scope.objects(template, place).flatMap((object) => {
      if (object.metadata.name) return withConventions(object, scope, place);
      // A feature that is off often leaves the parameter that names its object empty.
      if (kind === 'delete') return [];
      throw new InputError({ file: scope.outputOf(template), message: `the ${object.kind} has no metadata.name` });
    }),
  );
  return { kind, objects };
}

function isOn(scope: Scope, { spec: { parameter = '' } }: Task): boolean {
  const value = entryOf(scope.params, parameter);
  const on = typeof value === 'string' ? parseBoolean(value) : undefined;
  if (on !== undefined) return on;
  throw new InputError({ message: `the parameter ${parameter} of a Toggle must be true or false` });
}

function dummyOutcome({ spec }: Task): Outcome {
  if (spec.wantErr) return { state: spec.fatal ? 'fatal' : 'error', message: 'a Dummy task that was told to fail' };
  return spec.done ? { state: 'done' } : { state: 'waiting', message: 'a Dummy task without "done" never finishes' };
}

/**
 * Renders one task.
 *
 * @throws {InputError} for any mistake. Trying again would give the same, so it is fatal to the plan.
 */
export function renderWork(scope: Scope, place: Place, task: Task): Work {
  const { spec } = task;
  switch (task.kind) {
    case 'Apply':
      return renderObjects(scope, place, task, 'apply');
    case 'Delete':
      return renderObjects(scope, place, task, 'delete');
    case 'Toggle':
      return renderObjects(scope, place, task, isOn(scope, task) ? 'apply' : 'delete');
    case 'Dummy':
      return { kind: 'dummy', outcome: dummyOutcome(task) };
    case 'Pipe': {
      const named = (key: string): string => pipeName(scope.name, place, task.name, key);
      const pod = withConventions(pipePod(scope.objects(spec.pod ?? '', place), task, named('pipepod')), scope, place);
      return { kind: 'pipe', pod, files: (spec.pipe ?? []).map((file) => ({ file, name: named(file.key) })) };
    }
    case 'KudoOperator': {
      const name = childName(scope.name, task);
      const wrong = checkName(name);
      if (wrong) throw new InputError({ message: `the name of the child, ${name}, ${wrong}. Set instanceName.` });
      const file = spec.parameterFile;
      // As in KUDO, a template may set a key and then set it again behind an `if`.
      const values = file
        ? readParameters(scope.text(file), { file: scope.outputOf(file), duplicateKeys: 'last' })
        : {};
      const release = { name: spec.package ?? '', operatorVersion: spec.operatorVersion, appVersion: spec.appVersion };
      return { kind: 'child', name, release, values };
    }
  }
}
