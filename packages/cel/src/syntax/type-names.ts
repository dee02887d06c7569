import { dottedName, type Expr } from './ast.js';

const typeNames = new Set(
  `bool bytes double int list map null_type optional_type string type uint
  google.protobuf.Duration google.protobuf.Timestamp
  net.CIDR net.IP kubernetes.Quantity kubernetes.Semver kubernetes.URL`.split(/\s+/),
);

/** The type that an expression names, as the right side of `type(x) == string` does. A variable may hide it. */
export function asTypeName(expr: Expr): string | undefined {
  const name = dottedName(expr);
  return name !== undefined && typeNames.has(name) ? name : undefined;
}
