import type { Rule } from '../../rules/rule.js';
import { bySigns, byState, type Convention } from '../conventions.js';
import {
  all,
  any,
  condition,
  holdsIn,
  is,
  isFresh,
  joined,
  linesIn,
  list,
  not,
  phrase,
  text,
  type Cel,
  type Test,
} from '../expressions.js';

const gateway = { group: 'gateway.networking.k8s.io', source: 'kubernetes-sigs/gateway-api geps/gep-1364/index.md' };

const refusals = [
  condition('Accepted', 'False', { exceptReason: ['Pending', 'NotReconciled', 'Waiting'] }),
  condition('ResolvedRefs', 'False'),
  condition('Programmed', 'False', { reason: ['Invalid', 'AddressNotUsable'] }),
  condition('Conflicted'),
  condition('PartiallyInvalid'),
];
const unsettled = condition(/^(Accepted|ResolvedRefs|Programmed)$/, 'not True');

/** Some entry of a list in the status, which has conditions of its own, passes one of the tests. */
const inAny = (path: string, ...tests: Test[]): Cel => `${list(path)}.exists(entry, ${holdsIn('entry', ...tests)})`;
const quoteAll = (path: string, ...tests: Test[]): Cel =>
  joined(`${list(path)}.map(entry, ${linesIn('entry', ...tests)}).flatten()`);

/** Each controller writes an entry of its own, and may leave one behind for an older generation. */
function byEntries(path: string, ...current: Cel[]): Convention {
  return bySigns({
    current: [inAny(path, condition('Accepted')), ...current],
    failed: [inAny(path, ...refusals)],
    busy: [inAny(path, unsettled)],
    details: [quoteAll(path, unsettled, ...refusals)],
  });
}

// A controller reports on all sections of its Gateway at once, and may or may not fill in the default namespace.
const sameParent = ['name', 'namespace'].map((field) => {
  const [asked, reported] = [text(`parent.${field}`), text(`entry.parentRef.${field}`)];
  return any(`${asked} == ${reported}`, `'' in [${asked}, ${reported}]`);
});
const everyParentAccepts = `${list('spec.parentRefs')}.all(parent,
  ${list('status.parents')}.exists(entry, ${all(...sameParent, holdsIn('entry', condition('Accepted')))}))`;

const analysisErrors = `${list('status.validationMessages')}.filter(entry, ${is('entry.level', 'ERROR', 'Error')})`;

/** Istio writes a status only if asked to, and then with the observed generation as a string. */
const istioConfig = {
  source: 'istio/api meta/v1alpha1/status.proto',
  inProgress: not(isFresh('status')),
  ...bySigns({
    current: [],
    failed: [`${analysisErrors}.size() > 0`],
    busy: [condition('Reconciled', 'not True')],
    details: [joined(`${analysisErrors}.map(entry, ${phrase(text('entry.type.code'), text('entry.type.name'))})`)],
  }),
};

export const networkRules: readonly Rule[] = [
  { ...gateway, kind: 'GatewayClass', ...bySigns({ current: [condition('Accepted')], failed: refusals }) },
  {
    ...gateway,
    kind: ['Gateway', 'ListenerSet'],
    ...bySigns({
      current: [condition('Accepted'), condition('Programmed')],
      failed: [...refusals, inAny('status.listeners', ...refusals)],
      busy: [inAny('status.listeners', unsettled)],
      details: [quoteAll('status.listeners', unsettled, ...refusals)],
    }),
  },
  {
    ...gateway,
    kind: ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'],
    ...byEntries('status.parents', everyParentAccepts),
  },
  {
    group: gateway.group,
    kind: 'BackendTLSPolicy',
    source: 'kubernetes-sigs/gateway-api apis/v1/policy_types.go',
    ...byEntries('status.ancestors'),
  },
  {
    group: 'gateway.envoyproxy.io',
    kind: ['BackendTrafficPolicy', 'ClientTrafficPolicy', 'SecurityPolicy', 'EnvoyPatchPolicy', 'EnvoyExtensionPolicy'],
    source: 'envoyproxy/gateway internal/gatewayapi/status/policy.go',
    ...byEntries('status.ancestors'),
  },
  {
    group: 'networking.istio.io',
    kind: ['VirtualService', 'DestinationRule', 'Gateway', 'ServiceEntry', 'Sidecar', 'EnvoyFilter', 'WorkloadGroup'],
    ...istioConfig,
  },
  {
    group: 'security.istio.io',
    kind: ['AuthorizationPolicy', 'PeerAuthentication', 'RequestAuthentication'],
    ...istioConfig,
  },
  { group: 'telemetry.istio.io', kind: 'Telemetry', ...istioConfig },
  { group: 'extensions.istio.io', kind: 'WasmPlugin', ...istioConfig },
  {
    group: 'install.istio.io',
    kind: 'IstioOperator',
    source: 'istio/api operator/v1alpha1/operator.proto',
    ...byState('status.status', { current: ['HEALTHY'], failed: ['ERROR'] }),
  },
  {
    group: 'projectcontour.io',
    kind: 'HTTPProxy',
    source: 'projectcontour/contour internal/status/proxystatus.go',
    // `currentStatus` repeats the Valid condition, without its generation.
    inProgress: `${list('status.conditions')}.exists(c, ${is('c.type', 'Valid')} && !${isFresh('c')})`,
    ...byState('status.currentStatus', {
      current: ['valid'],
      failed: ['invalid', 'orphaned'],
      explanation: 'status.description',
    }),
  },
  {
    group: 'k8s.nginx.org',
    kind: ['VirtualServer', 'VirtualServerRoute', 'TransportServer'],
    source: 'nginxinc/kubernetes-ingress pkg/apis/configuration/v1/types.go',
    ...byState('status.state', { current: ['Valid'], failed: ['Invalid'] }),
  },
  {
    group: 'route.openshift.io',
    kind: 'Route',
    source: 'openshift/api route/v1/types.go',
    ...bySigns({
      current: [inAny('status.ingress', condition('Admitted'))],
      failed: [inAny('status.ingress', condition('Admitted', 'False'))],
      details: [quoteAll('status.ingress', condition('Admitted', 'not True'))],
    }),
  },
  {
    group: 'networking.gke.io',
    kind: 'ManagedCertificate',
    source: 'GoogleCloudPlatform/gke-managed-certs pkg/config/config.go',
    ...byState(
      'status.certificateStatus',
      { current: ['Active'], failed: ['ProvisioningFailed', 'ProvisioningFailedPermanently', 'RenewalFailed'] },
      {
        failed: [`${list('status.domainStatus')}.exists(domain, ${text('domain.status')}.startsWith('Failed'))`],
      },
    ),
  },
  {
    // Degraded is True for a while in every new one.
    group: 'operator.openshift.io',
    kind: 'IngressController',
    source: 'openshift/cluster-ingress-operator pkg/operator/controller/ingress/status.go',
    ...bySigns({
      current: [condition('Available')],
      failed: [condition('Admitted', 'False')],
      busy: [condition('Progressing'), condition('Degraded')],
    }),
  },
];
