import type { Rule } from '../../rules/rule.js';
import { bySigns, byState } from '../conventions.js';
import { condition, holds, is, not, text } from '../expressions.js';

const fluxSigns = {
  current: [condition('Ready')],
  failed: [
    condition('Stalled'),
    condition('Ready', 'False', {
      exceptReason: ['Progressing', 'DependencyNotReady', 'SourceNotReady', 'NoSourceArtifact', 'Suspended'],
      // A Kustomization waits for its source's first fetch under the reason ArtifactFailed.
      exceptMessage: '^Source (artifact not found|is not ready)',
    }),
  ],
  busy: [condition('Reconciling')],
};

const flux = {
  source: 'fluxcd/source-controller docs/spec/v1/helmrepositories.md',
  // Ready keeps its last error while a new attempt runs.
  inProgress: holds(condition('Reconciling', 'True', { reason: ['Progressing'] })),
  ...bySigns(fluxSigns),
};

const olm = 'operators.coreos.com';
const olmTypes = 'operator-framework/api pkg/operators/v1alpha1';

const carvel = {
  source: 'carvel-dev/kapp-controller pkg/apis/kappctrl/v1alpha1/status.go',
  ...bySigns({
    current: [condition('ReconcileSucceeded')],
    failed: [condition('ReconcileFailed')],
    busy: [condition('Reconciling')],
    details: [text('status.usefulErrorMessage')],
  }),
};

export const deliveryRules: readonly Rule[] = [
  {
    group: 'source.toolkit.fluxcd.io',
    kind: ['GitRepository', 'OCIRepository', 'HelmRepository', 'HelmChart', 'Bucket', 'ExternalArtifact'],
    // A HelmRepository of type oci is plain data.
    when: not(is('spec.type', 'oci')),
    ...flux,
  },
  { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization', ...flux },
  { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease', ...flux },
  { group: 'image.toolkit.fluxcd.io', kind: ['ImageRepository', 'ImagePolicy', 'ImageUpdateAutomation'], ...flux },
  { group: 'notification.toolkit.fluxcd.io', kind: 'Receiver', ...flux },
  {
    group: 'flagger.app',
    kind: 'Canary',
    source: 'fluxcd/flagger pkg/apis/flagger/v1beta1/status.go',
    ...byState(
      'status.phase',
      { current: ['Initialized', 'Succeeded'], failed: ['Failed'], suspended: ['Waiting', 'WaitingPromotion'] },
      { busy: [condition('Promoted', 'not True')] },
    ),
  },
  {
    group: olm,
    kind: 'ClusterServiceVersion',
    source: `${olmTypes}/clusterserviceversion_types.go`,
    ...byState('status.phase', { current: ['Succeeded'], failed: ['Failed'] }),
  },
  {
    group: olm,
    kind: 'InstallPlan',
    source: `${olmTypes}/installplan_types.go`,
    ...byState('status.phase', { current: ['Complete'], failed: ['Failed'], suspended: ['RequiresApproval'] }),
  },
  {
    group: olm,
    kind: 'Subscription',
    source: `${olmTypes}/subscription_types.go`,
    ...byState(
      'status.state',
      { current: ['AtLatestKnown'], failed: ['UpgradeFailed'] },
      {
        current: [`${text('status.installedCSV')} != ''`],
        failed: [condition(/^(InstallPlan|Resolution|BundleUnpack)Failed$/)],
        busy: [condition(/^(InstallPlanPending|InstallPlanMissing|CatalogSourcesUnhealthy)$/)],
        suspended: [condition('InstallPlanPending', 'True', { reason: ['RequiresApproval'] })],
      },
    ),
  },
  {
    // The connection is in TRANSIENT_FAILURE until the catalog's pod is up.
    group: olm,
    kind: 'CatalogSource',
    source: `${olmTypes}/catalogsource_types.go`,
    ...byState(
      'status.connectionState.lastObservedState',
      { current: ['READY'] },
      { failed: [is('status.reason', 'SpecInvalidError')] },
    ),
  },
  {
    // Progressing stays True after success, with the reason Succeeded.
    group: 'olm.operatorframework.io',
    kind: ['ClusterExtension', 'ClusterCatalog'],
    source: 'operator-framework/operator-controller api/v1/common_types.go',
    ...bySigns({
      current: [condition(/^(Installed|Serving)$/)],
      failed: [condition('Progressing', 'False', { exceptReason: ['Succeeded'] })],
      busy: [condition('Progressing', 'True', { exceptReason: ['Succeeded'] })],
    }),
  },
  { group: 'kappctrl.k14s.io', kind: 'App', ...carvel },
  { group: 'packaging.carvel.dev', kind: ['PackageInstall', 'PackageRepository'], ...carvel },
];
