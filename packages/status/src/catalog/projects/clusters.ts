import type { Rule } from '../../rules/rule.js';
import { byCondition, bySigns, byState, type Convention } from '../conventions.js';
import {
  all,
  annotation,
  any,
  condition,
  count,
  is,
  isSet,
  not,
  observed,
  text,
  wanted,
  type Cel,
  type Test,
} from '../expressions.js';

const group = 'cluster.x-k8s.io';
const repository = 'kubernetes-sigs/cluster-api';

// v1beta1 reports errors by severity and `failureMessage`. v1beta2 has neither, and adds conditions for work under way.
const common = {
  failed: [
    condition('Ready', 'False', { severity: 'Error' }),
    `${text('status.failureReason')} + ${text('status.failureMessage')} != ''`,
  ],
  busy: [
    condition(/^(RollingOut|ScalingUp|ScalingDown|Remediating)$/),
    condition(/^(Ready|Available|TopologyReconciled)$/, 'not True'),
  ],
  suspended: [`${annotation('cluster.x-k8s.io/paused')}.hasValue()`, condition('Paused')],
};
const details = [text('status.failureMessage')];

const allReady = [`${count('status.replicas')} == ${wanted}`, `${count('status.readyReplicas')} >= ${wanted}`];
const allUpdated = `${count('status.upToDateReplicas', count('status.updatedReplicas'))} >= ${wanted}`;

const byPhase = (phase: string, ...current: (Test | Cel)[]): Convention =>
  byState(
    'status.phase',
    { current: [phase], failed: ['Failed'], explanation: 'status.failureMessage' },
    { ...common, current },
  );

/** The contract that every provider keeps. Templates and identities, in the same groups, get no status. */
const provider = (...more: Cel[]): Convention & Pick<Rule, 'when'> => ({
  when: "kind.matches('(Cluster|Machine|MachinePool|ControlPlane|Config)$')",
  ...bySigns({
    ...common,
    details,
    current: [
      any(
        ...[
          'ready',
          'initialization.provisioned',
          'initialization.dataSecretCreated',
          'initialization.controlPlaneInitialized',
        ].map((path) => is(`status.${path}`, true)),
      ),
      ...more,
    ],
  }),
});

/** A control plane is initialized with its first machine. A managed one has no replicas. */
const hasAllMachines = any(not(isSet('spec.replicas')), all(...allReady, allUpdated));

export const clusterRules: readonly Rule[] = [
  {
    // Provisioned speaks only of the endpoint and the infrastructure.
    group,
    kind: 'Cluster',
    source: `${repository} api/core/v1beta2/cluster_phase_types.go`,
    ...byPhase('Provisioned', condition(/^(Ready|Available)$/)),
  },
  { group, kind: 'Machine', source: `${repository} api/core/v1beta2/machine_phase_types.go`, ...byPhase('Running') },
  {
    group,
    kind: 'MachineDeployment',
    source: `${repository} api/v1beta1/machinedeployment_types.go`,
    ...byPhase('Running', ...allReady, allUpdated),
  },
  { group, kind: 'MachinePool', source: `${repository} api/core/v1beta2/condition_consts.go`, ...byPhase('Running') },
  {
    group,
    kind: 'MachineSet',
    source: `${repository} api/core/v1beta2/condition_consts.go`,
    ...bySigns({ ...common, details, current: [observed, ...allReady] }),
  },
  {
    group,
    kind: 'MachineHealthCheck',
    source: `${repository} api/v1beta1/machinehealthcheck_types.go`,
    ...bySigns({
      current: [
        any(observed, isSet('status.expectedMachines')),
        `${count('status.currentHealthy')} >= ${count('status.expectedMachines')}`,
      ],
      failed: [condition('RemediationAllowed', 'False')],
      suspended: common.suspended,
    }),
  },
  {
    group: 'controlplane.cluster.x-k8s.io',
    kind: 'KubeadmControlPlane',
    source: `${repository} api/core/v1beta2/condition_consts.go`,
    ...bySigns({ ...common, details, current: [condition(/^(Ready|Available)$/), ...allReady, allUpdated] }),
  },
  {
    group: 'infrastructure.cluster.x-k8s.io',
    source: 'kubernetes-sigs/cluster-api internal/contract/infrastructure_cluster.go',
    ...provider(),
  },
  {
    group: 'controlplane.cluster.x-k8s.io',
    source: 'kubernetes-sigs/cluster-api internal/contract/controlplane.go',
    ...provider(hasAllMachines),
  },
  {
    group: 'bootstrap.cluster.x-k8s.io',
    source: 'kubernetes-sigs/cluster-api internal/contract/bootstrap.go',
    ...provider(),
  },
  {
    group: 'addons.cluster.x-k8s.io',
    kind: 'ClusterResourceSet',
    source: 'kubernetes-sigs/cluster-api exp/addons/api/v1beta1/condition_consts.go',
    ...byCondition('ResourcesApplied'),
  },
  {
    group: 'karpenter.sh',
    kind: 'NodeClaim',
    source: 'kubernetes-sigs/karpenter pkg/apis/v1/nodeclaim_status.go',
    ...byCondition('Ready', { failed: [condition('Launched', 'False')], busy: [condition(/^Disrupt|Terminating$/)] }),
  },
  {
    group: 'karpenter.sh',
    kind: 'NodePool',
    source: 'kubernetes-sigs/karpenter pkg/apis/v1/nodepool_status.go',
    ...byCondition('Ready'),
  },
  {
    group: 'karpenter.k8s.aws',
    kind: 'EC2NodeClass',
    source: 'aws/karpenter-provider-aws pkg/apis/v1/ec2nodeclass_status.go',
    ...byCondition('Ready'),
  },
  {
    group: 'karpenter.azure.com',
    kind: 'AKSNodeClass',
    source: 'Azure/karpenter-provider-azure pkg/apis/v1beta1/aksnodeclass_status.go',
    ...byCondition('Ready'),
  },
  {
    group: 'config.openshift.io',
    kind: 'ClusterOperator',
    source: 'openshift/api config/v1/types_cluster_operator.go',
    ...bySigns({
      current: [condition('Available')],
      failed: [condition('Degraded')],
      busy: [condition('Progressing')],
    }),
  },
  {
    group: 'machineconfiguration.openshift.io',
    kind: 'MachineConfigPool',
    source: 'openshift/machine-config-operator pkg/controller/node/status.go',
    ...bySigns({ current: [condition('Updated')], failed: [condition(/Degraded$/)], busy: [condition('Updating')] }),
  },
  {
    group: 'policy.open-cluster-management.io',
    kind: ['Policy', 'ConfigurationPolicy', 'OperatorPolicy', 'CertificatePolicy'],
    source: 'open-cluster-management-io/governance-policy-propagator api/v1/policy_types.go',
    // A policy that enforces is NonCompliant until it has made its changes.
    ...byState(
      'status.compliant',
      { current: ['Compliant'] },
      {
        failed: [all(is('status.compliant', 'NonCompliant'), not(is('spec.remediationAction', 'enforce', 'Enforce')))],
        busy: [
          `${count('status.lastEvaluatedGeneration', count('metadata.generation'))} < ${count('metadata.generation')}`,
        ],
        suspended: [is('spec.disabled', true)],
      },
    ),
  },
];
