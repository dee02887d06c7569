import type { Manifest } from '@sdk/core';
import { groupKindOf } from '@sdk/core/internal';
import { ANNOTATION, LABEL } from '../api/names.js';
import type { Place } from '../package/definition.js';
import { addMetadata, mapsAt, podTemplateOf } from './pod-template.js';
import type { Scope } from './scope.js';

/**
 * A copy of a rendered object with KUDO's labels and annotations.
 *
 * What changes with each run stays at the top level, and selectors are left alone: the first would restart Pods, and
 * the second cannot be changed later.
 */
export function withConventions(rendered: Manifest, scope: Scope, place: Place): Manifest {
  // Through JSON, so that parts which a YAML anchor shares, such as a selector and labels, become separate.
  const object = JSON.parse(JSON.stringify(rendered)) as Manifest;
  const labels = { [LABEL.heritage]: 'kudo', [LABEL.operator]: scope.definition.name, [LABEL.instance]: scope.name };
  addMetadata(object, 'labels', labels);
  addMetadata(object, 'annotations', {
    [ANNOTATION.plan]: place.plan,
    [ANNOTATION.phase]: place.phase,
    [ANNOTATION.step]: place.step,
    [ANNOTATION.run]: scope.run,
  });

  const template = podTemplateOf(object);
  if (template) {
    addMetadata(template, 'labels', labels);
    addMetadata(template, 'annotations', { [ANNOTATION.operatorVersion]: scope.definition.operatorVersion });
  }
  if (groupKindOf(object) === 'StatefulSet.apps') {
    for (const claim of mapsAt(object, 'spec', 'volumeClaimTemplates')) addMetadata(claim, 'labels', labels);
  }
  return object;
}
