import type { KindName, UntypedObject } from '@sdk/core';
import { groupKindOf } from '@sdk/core/internal';
import type { Reader, ReaderContext } from '../readers/reader.js';
import { current, type Verdict } from '../readers/verdict.js';
import { podKind, replicaSetKind, withChildren } from './children.js';
import {
  byReadyCondition,
  isPaused,
  reconcilingOrStalled,
  requireIntegerGenerations,
  terminating,
  unobserved,
} from './generic.js';
import { graphDefinition, graphInstance, isGraphInstance, isGraphSuspended } from './graph.js';
import { packageInstance } from './package.js';
import { pod } from './pod.js';
import { claim, customResourceDefinition, service } from './resources.js';
import { daemonSet, deployment, job, replicaSet, statefulSet } from './workloads.js';

interface KindRule {
  read: (object: UntypedObject, context: ReaderContext) => Verdict;
  children?: KindName;
}

const exists: KindRule = { read: () => current('exists') };

const kindRules = new Map<string, KindRule>([
  ['Deployment.apps', { read: deployment, children: replicaSetKind }],
  ['Deployment.extensions', { read: deployment, children: replicaSetKind }],
  ['ReplicaSet.apps', { read: replicaSet, children: podKind }],
  ['ReplicaSet.extensions', { read: replicaSet, children: podKind }],
  ['StatefulSet.apps', { read: statefulSet, children: podKind }],
  ['DaemonSet.apps', { read: daemonSet }],
  ['DaemonSet.extensions', { read: daemonSet }],
  ['Pod', { read: pod }],
  ['Job.batch', { read: job }],
  ['PersistentVolumeClaim', { read: claim }],
  ['Service', { read: service }],
  ['CustomResourceDefinition.apiextensions.k8s.io', { read: customResourceDefinition }],
  ['ConfigMap', exists],
  ['Secret', exists],
  ['CronJob.batch', exists],
  ['PodDisruptionBudget.policy', exists],
  ['ResourceGraphDefinition.kro.run', { read: graphDefinition }],
  ['Instance.kudo.dev', { read: packageInstance }],
]);

/** kstatus's rules, and those for the SDK's own kinds. It declines nothing. */
export const builtinReader: Reader = {
  supports: () => true,
  read: async (object, context) => ({
    ...(await judge(object, context)),
    suspended: isGraphInstance(object) ? isGraphSuspended(object) : isPaused(object),
  }),
};

function judge(object: UntypedObject, context: ReaderContext): Verdict | Promise<Verdict> {
  const leaving = terminating(object);
  if (leaving) return leaving;
  requireIntegerGenerations(object);
  // Children are not read before this point: until the new spec is observed, they belong to the old one.
  const generic = unobserved(object) ?? reconcilingOrStalled(object);
  if (generic) return generic;
  const rule = kindRules.get(groupKindOf(object));
  if (!rule) return isGraphInstance(object) ? graphInstance(object) : byReadyCondition(object);
  const own = rule.read(object, context);
  return rule.children && own.status !== 'Current' ? withChildren(object, own, rule.children, context) : own;
}
