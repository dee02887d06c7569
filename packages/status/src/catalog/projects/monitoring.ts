import type { Rule } from '../../rules/rule.js';
import { byCondition, bySigns, byState } from '../conventions.js';
import { all, any, condition, count, is, not, text, wanted } from '../expressions.js';

/** Such as `1/2`. */
const readyOfAll = text('status.scale.statusReplicas');
const isDaemonSet = is('spec.mode', 'daemonset');

export const monitoringRules: readonly Rule[] = [
  {
    group: 'monitoring.coreos.com',
    kind: ['Prometheus', 'PrometheusAgent', 'Alertmanager', 'ThanosRuler'],
    source: 'prometheus-operator/prometheus-operator Documentation/proposals/202409-status-subresource.md',
    ...byCondition('Reconciled', {
      current: [condition('Available'), `${count('status.updatedReplicas')} >= ${count('status.replicas')}`],
      // Available is False at every start. The message quotes the pods, and these are the states that fail a Pod.
      failed: [condition('Available', 'False', { message: 'nodes are available|CrashLoopBackOff' })],
    }),
  },
  {
    group: 'operator.victoriametrics.com',
    kind: ['VMSingle', 'VMCluster', 'VMAgent', 'VMAlert', 'VMAlertmanager', 'VMAuth'],
    source: 'VictoriaMetrics/operator api/operator/v1beta1/vmextra_types.go',
    ...byState('status.updateStatus', {
      current: ['operational'],
      failed: ['failed'],
      suspended: ['paused'],
      explanation: 'status.reason',
    }),
  },
  {
    group: 'grafana.integreatly.org',
    kind: 'Grafana',
    source: 'grafana/grafana-operator api/v1beta1/grafana_types.go',
    ...byState(
      'status.stageStatus',
      { current: ['success'], failed: ['failed'], explanation: 'status.lastMessage' },
      { current: [is('status.stage', 'complete')] },
    ),
  },
  {
    group: 'grafana.integreatly.org',
    kind: [
      'GrafanaDashboard',
      'GrafanaDatasource',
      'GrafanaFolder',
      'GrafanaAlertRuleGroup',
      'GrafanaContactPoint',
      'GrafanaNotificationPolicy',
    ],
    source: 'grafana/grafana-operator controllers/controller_shared.go',
    ...bySigns({
      current: [condition(/Synchronized$/)],
      failed: [condition(/Synchronized$/, 'False'), condition('InvalidSpec')],
      // An instance that is still starting does not match.
      busy: [condition(/^NoMatching/)],
    }),
  },
  {
    // A sidecar has no pods of its own. Early releases do not count a DaemonSet's, and only write a version.
    group: 'opentelemetry.io',
    kind: 'OpenTelemetryCollector',
    source: 'open-telemetry/opentelemetry-operator internal/status/collector/collector.go',
    when: not(is('spec.mode', 'sidecar')),
    ...bySigns({
      current: [
        any(
          `${readyOfAll}.contains('/') && ${readyOfAll}.split('/').distinct().size() == 1`,
          all(isDaemonSet, `${readyOfAll} == ''`, `${text('status.version')} != ''`),
        ),
        any(isDaemonSet, `${count('status.scale.replicas')} >= ${wanted}`),
      ],
      details: [readyOfAll],
    }),
  },
  {
    group: 'jaegertracing.io',
    kind: 'Jaeger',
    source: 'jaegertracing/jaeger-operator apis/v1/jaeger_types.go',
    ...byState('status.phase', { current: ['Running'], failed: ['Failed'] }),
  },
  {
    // The conditions of an Ansible operator: Running is True both during a run and after one that succeeded.
    group: 'kiali.io',
    kind: 'Kiali',
    source: 'operator-framework/ansible-operator-plugins internal/ansible/controller/reconcile.go',
    ...bySigns({ current: [condition('Running', 'True', { reason: ['Successful'] })], failed: [condition('Failure')] }),
  },
];
