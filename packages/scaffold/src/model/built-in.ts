const WITHOUT_DOMAIN = ['apps', 'autoscaling', 'batch', 'core', 'extensions', 'policy'];

const IN_K8S_IO = [
  'admission',
  'admissionregistration',
  'apiextensions',
  'apiregistration',
  'auditregistration',
  'authentication',
  'authorization',
  'certificates',
  'coordination',
  'discovery',
  'events',
  'flowcontrol.apiserver',
  'imagepolicy',
  'metrics',
  'networking',
  'node',
  'rbac.authorization',
  'resource',
  'scheduling',
  // kubebuilder's spelling of `settings`.
  'setting',
  'settings',
  'storage',
];

/** The domain of one of Kubernetes' own groups, which may be empty; undefined for any other group. */
export function builtInDomain(group: string): string | undefined {
  if (WITHOUT_DOMAIN.includes(group)) return '';
  return IN_K8S_IO.includes(group) ? 'k8s.io' : undefined;
}

/** The API group that objects have, for one of Kubernetes' own groups with or without its domain. */
export function builtInGroup(name: string): string | undefined {
  if (name === '' || name === 'core') return '';
  const group = name.replace(/\.k8s\.io$/, '');
  const domain = builtInDomain(group);
  return domain === undefined ? undefined : [group, domain].filter(Boolean).join('.');
}
