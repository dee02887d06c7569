import type { Rule } from '../../rules/rule.js';
import { bySigns, byState } from '../conventions.js';
import { all, condition, is, isSet, joined, list, not, text } from '../expressions.js';

const veleroTypes = 'vmware-tanzu/velero pkg/apis/velero/v1';
const validationErrors = { details: [joined(list('status.validationErrors'))] };

const snapshot = bySigns({
  current: [is('status.readyToUse', true)],
  failed: [all(isSet('status.error'), not(is('status.readyToUse', true)))],
  details: [text('status.error.message')],
});

export const storageRules: readonly Rule[] = [
  {
    group: 'snapshot.storage.k8s.io',
    kind: ['VolumeSnapshot', 'VolumeSnapshotContent'],
    source: 'kubernetes-csi/external-snapshotter client/apis/volumesnapshot/v1/types.go',
    ...snapshot,
  },
  {
    group: 'groupsnapshot.storage.k8s.io',
    kind: ['VolumeGroupSnapshot', 'VolumeGroupSnapshotContent'],
    source: 'kubernetes-csi/external-snapshotter client/apis/volumegroupsnapshot/v1beta1/types.go',
    ...snapshot,
  },
  {
    group: 'velero.io',
    kind: ['Backup', 'Restore'],
    source: `${veleroTypes}/backup_types.go`,
    ...byState(
      'status.phase',
      {
        current: ['Completed'],
        failed: ['Failed', 'PartiallyFailed', 'FailedValidation'],
        explanation: 'status.failureReason',
      },
      validationErrors,
    ),
  },
  {
    group: 'velero.io',
    kind: 'Schedule',
    source: `${veleroTypes}/schedule_types.go`,
    ...byState('status.phase', { current: ['Enabled'], failed: ['FailedValidation'] }, validationErrors),
  },
  {
    group: 'velero.io',
    kind: 'BackupStorageLocation',
    source: `${veleroTypes}/backupstoragelocation_types.go`,
    ...byState('status.phase', { current: ['Available'], failed: ['Unavailable'] }),
  },
  {
    group: 'ceph.rook.io',
    kind: 'CephCluster',
    source: 'rook/rook Documentation/CRDs/Cluster/ceph-cluster-crd.md',
    ...byState(
      'status.phase',
      { current: ['Ready', 'Connected'], failed: ['Failure'] },
      {
        current: [is('status.ceph.health', 'HEALTH_OK', 'HEALTH_WARN')],
        failed: [all(is('status.phase', 'Ready', 'Connected'), is('status.ceph.health', 'HEALTH_ERR'))],
        details: [text('status.ceph.health')],
      },
    ),
  },
  {
    group: 'ceph.rook.io',
    kind: ['CephBlockPool', 'CephFilesystem', 'CephObjectStore', 'CephObjectStoreUser', 'CephNFS'],
    source: 'rook/rook pkg/operator/k8sutil/status.go',
    ...byState('status.phase', { current: ['Ready', 'Connected'], failed: ['Failure', 'Failed', 'ReconcileFailed'] }),
  },
  {
    group: 'objectbucket.io',
    kind: 'ObjectBucketClaim',
    source: 'kube-object-storage/lib-bucket-provisioner pkg/apis/objectbucket.io/v1alpha1/objectbucketclaim_types.go',
    ...byState('status.phase', { current: ['Bound', 'bound'], failed: ['Failed', 'failed'] }),
  },
  {
    group: 'minio.min.io',
    kind: 'Tenant',
    source: 'minio/operator pkg/controller/main-controller.go',
    ...byState(
      'status.currentState',
      {
        current: ['Initialized'],
        failed: [
          'Statefulset not controlled by operator',
          'Another MinIO Tenant already exists in the namespace',
          'Tenant credentials are not set properly',
          'Different versions across MinIO Pools',
          'Pool Decommissioning Not Allowed',
        ],
        explanation: 'status.healthMessage',
      },
      { busy: [is('status.healthStatus', 'red', 'yellow')] },
    ),
  },
  {
    group: 'cdi.kubevirt.io',
    kind: 'DataVolume',
    source: 'kubevirt/containerized-data-importer doc/datavolumes.md',
    ...byState(
      'status.phase',
      { current: ['Succeeded'], failed: ['Failed'], suspended: ['Paused'], explanation: 'status.progress' },
      {
        failed: [condition('Running', 'False', { reason: ['Error', 'CrashLoopBackOff'] })],
      },
    ),
  },
];
