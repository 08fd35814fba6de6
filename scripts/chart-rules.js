// Writes out what the chart takes from the source: the rules, their permissions, the exempt users, and what fails closed.
import path from 'node:path';
import { dump } from 'js-yaml';
import { USERS } from '../dist/rules/exempt.js';
import { failClosedConditions } from '../dist/rules/fail-closed.js';
import { RULES } from '../dist/rules/index.js';
import { readsOf } from '../dist/rules/rule.js';
import { CHART } from '../test/sandbox/guard.js';

export const RULES_YAML = path.join(CHART, 'files', 'rules.yaml');

/** As RBAC rules, one for each resource. */
function permissions(rights) {
  const rules = new Map();
  for (const { kind, verb } of rights) {
    const { group, plural } = kind.resource;
    const name = /^metadata\.name=(.+)$/.exec(kind.selectors?.fieldSelector)?.[1];
    const key = [group, plural, name].join(' ');
    const verbs = [...new Set([...(rules.get(key)?.verbs ?? []), verb])].sort();
    rules.set(key, {
      apiGroups: [group],
      resources: [plural],
      ...(name && { resourceNames: [name] }),
      verbs,
    });
  }
  return [...rules.keys()].sort().map((key) => rules.get(key));
}

/** The chart fills in the two namespaces. */
function failClosed(strict) {
  const conditions = failClosedConditions({
    strict,
    agonesNamespace: '{{ .Values.controllerAccount.namespace }}',
    ownNamespace: '{{ .Release.Namespace }}',
  });
  return Object.fromEntries(Object.entries(conditions).map(([webhook, { cel }]) => [webhook, cel]));
}

export function renderRules() {
  const rules = RULES.map(({ name, covers, writes = [] }) => ({ name, covers, writes: permissions(writes) }));
  const lists = { rules, reads: permissions(RULES.flatMap(readsOf)), users: USERS };
  return [
    '# Written from src/rules by `npm run manifests`. Change the source, not this file.\n',
    dump(lists, { flowLevel: 2, lineWidth: -1 }),
    dump({ failClosed: { default: failClosed(false), strict: failClosed(true) } }, { lineWidth: -1 }),
  ].join('');
}
