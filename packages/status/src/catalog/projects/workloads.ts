import type { Rule } from '../../rules/rule.js';
import { byCondition, bySigns, byState } from '../conventions.js';
import {
  all,
  annotated,
  annotation,
  any,
  condition,
  count,
  holds,
  is,
  observed,
  text,
  wanted,
} from '../expressions.js';

const knative = { source: 'knative/specs specs/common/error-signalling.md', ...byCondition('Ready') };

const kruise = 'apps.kruise.io';

const meantToRun = any(is('spec.running', true), is('spec.runStrategy', 'Always', 'RerunOnFailure', 'Once'));

export const workloadRules: readonly Rule[] = [
  {
    group: 'serving.knative.dev',
    kind: ['Service', 'Configuration', 'Revision', 'Route', 'DomainMapping'],
    ...knative,
  },
  { group: 'eventing.knative.dev', kind: ['Broker', 'Trigger'], ...knative },
  { group: 'messaging.knative.dev', kind: ['Channel', 'Subscription', 'InMemoryChannel', 'KafkaChannel'], ...knative },
  {
    group: 'sources.knative.dev',
    kind: ['PingSource', 'ApiServerSource', 'ContainerSource', 'SinkBinding', 'KafkaSource'],
    ...knative,
  },
  { group: 'flows.knative.dev', kind: ['Sequence', 'Parallel'], ...knative },
  {
    // Unlike the rest of Knative, it sets Ready to False while its Deployments start.
    group: 'operator.knative.dev',
    kind: ['KnativeServing', 'KnativeEventing'],
    source: 'knative/operator pkg/apis/operator/v1beta1/knativeserving_lifecycle.go',
    ...bySigns({
      current: [condition('Ready')],
      failed: [condition('InstallSucceeded', 'False'), condition('VersionMigrationEligible', 'False')],
    }),
  },
  {
    // Without Knative, Ready is False while the model server starts.
    group: 'serving.kserve.io',
    kind: 'InferenceService',
    source: 'kserve/kserve pkg/apis/serving/v1beta1/inference_service_status.go',
    ...bySigns({
      current: [condition('Ready')],
      failed: [
        is('status.modelStatus.transitionStatus', 'BlockedByFailedLoad', 'InvalidSpec'),
        condition(/Ready$/, 'False', { reason: ['RevisionFailed', 'ProgressDeadlineExceeded'] }),
      ],
      busy: [is('status.modelStatus.transitionStatus', 'InProgress')],
      suspended: [condition('Stopped')],
      details: [text('status.modelStatus.lastFailureInfo.message')],
    }),
  },
  {
    group: 'keda.sh',
    kind: ['ScaledObject', 'ScaledJob'],
    source: 'kedacore/keda apis/keda/v1alpha1/condition_types.go',
    ...byCondition('Ready', {
      // Both say that a trigger cannot be read.
      failed: [condition('Fallback'), condition('Ready', 'Unknown', { reason: ['PartialTriggerError'] })],
      suspended: [
        condition('Paused'),
        annotated('autoscaling.keda.sh/paused', 'true'),
        `${annotation('autoscaling.keda.sh/paused-replicas')}.hasValue()`,
      ],
    }),
  },
  {
    group: kruise,
    kind: 'CloneSet',
    source: 'openkruise/kruise apis/apps/v1alpha1/cloneset_types.go',
    ...bySigns({
      current: [
        observed,
        `${count('status.replicas')} == ${wanted}`,
        `${count('status.availableReplicas')} >= ${wanted}`,
        `${count('status.updatedReadyReplicas')} >= ${count('status.expectedUpdatedReplicas', `${wanted} - ${count('spec.updateStrategy.partition')}`)}`,
      ],
      failed: [condition('FailedScale'), condition('FailedUpdate')],
      suspended: [is('spec.updateStrategy.paused', true)],
    }),
  },
  {
    group: kruise,
    kind: 'StatefulSet',
    source: 'openkruise/kruise apis/apps/v1beta1/statefulset_types.go',
    ...bySigns({
      current: [
        observed,
        `${count('status.replicas')} == ${wanted}`,
        `${count('status.readyReplicas')} >= ${wanted}`,
        `${count('status.updatedReplicas')} >= ${wanted} - ${count('spec.updateStrategy.rollingUpdate.partition')}`,
      ],
      failed: [condition('FailedCreatePod'), condition('FailedUpdatePod')],
      suspended: [is('spec.updateStrategy.rollingUpdate.paused', true)],
    }),
  },
  {
    group: kruise,
    kind: 'DaemonSet',
    source: 'openkruise/kruise apis/apps/v1alpha1/daemonset_types.go',
    ...bySigns({
      current: [
        observed,
        `${count('status.numberAvailable')} >= ${count('status.desiredNumberScheduled')}`,
        `${count('status.updatedNumberScheduled')} >= ${count('status.desiredNumberScheduled')} - ${count('spec.updateStrategy.rollingUpdate.partition')}`,
      ],
      suspended: [is('spec.updateStrategy.rollingUpdate.paused', true)],
    }),
  },
  {
    group: 'rollouts.kruise.io',
    kind: 'Rollout',
    source: 'openkruise/rollouts api/v1beta1/rollout_types.go',
    ...byState(
      'status.phase',
      { current: ['Healthy'], suspended: ['Disabled'] },
      {
        failed: [all(is('status.phase', 'Healthy'), holds(condition('Succeeded', 'False')))],
        suspended: [
          is('spec.strategy.paused', true),
          is('status.canaryStatus.currentStepState', 'StepPaused'),
          is('status.blueGreenStatus.currentStepState', 'StepPaused'),
        ],
      },
    ),
  },
  {
    group: 'apps.openshift.io',
    kind: 'DeploymentConfig',
    source: 'openshift/api apps/v1/types.go',
    ...bySigns({
      current: [
        condition('Progressing', 'True', { reason: ['NewReplicationControllerAvailable'] }),
        ...['replicas', 'updatedReplicas', 'availableReplicas'].map(
          (field) => `${count(`status.${field}`)} == ${wanted}`,
        ),
      ],
      failed: [condition('Progressing', 'False')],
    }),
  },
  {
    group: 'kubevirt.io',
    kind: 'VirtualMachine',
    source: 'kubevirt/kubevirt staging/src/kubevirt.io/api/core/v1/types.go',
    ...bySigns({
      // One that is meant to be off is done when it is off.
      current: [any(is('status.ready', true), is('status.printableStatus', 'Stopped'))],
      failed: [condition('Failure'), `${text('status.printableStatus')}.matches('^Err|Error$|BackOff$')`],
      busy: [
        all(is('status.printableStatus', 'Stopped'), meantToRun),
        is('status.printableStatus', 'Stopping'),
        condition('RestartRequired'),
      ],
      suspended: [condition('Paused'), is('spec.running', false), is('spec.runStrategy', 'Halted')],
      details: [text('status.printableStatus')],
    }),
  },
  {
    group: 'kubevirt.io',
    kind: 'VirtualMachineInstance',
    source: 'kubevirt/kubevirt staging/src/kubevirt.io/api/core/v1/types.go',
    ...byState(
      'status.phase',
      { current: ['Running', 'Succeeded'], failed: ['Failed'], explanation: 'status.reason' },
      {
        current: [any(is('status.phase', 'Succeeded'), holds(condition('Ready')))],
        suspended: [condition('Paused')],
      },
    ),
  },
  {
    group: 'kubevirt.io',
    kind: 'VirtualMachineInstanceMigration',
    source: 'kubevirt/kubevirt staging/src/kubevirt.io/api/core/v1/types.go',
    ...byState('status.phase', { current: ['Succeeded'], failed: ['Failed'] }),
  },
  {
    // Degraded is True throughout an installation.
    group: 'kubevirt.io',
    kind: 'KubeVirt',
    source: 'kubevirt/kubevirt staging/src/kubevirt.io/api/core/v1/types.go',
    ...byState(
      'status.phase',
      { current: ['Deployed'] },
      {
        current: [condition('Available')],
        failed: [condition('Synchronized', 'False')],
        busy: [condition('Progressing'), condition('Degraded')],
      },
    ),
  },
];
