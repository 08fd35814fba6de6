import path from 'node:path';
import { dump, loadAll } from 'js-yaml';
import { USERS } from '../../dist/rules/exempt.js';
import { RULES } from '../../dist/rules/index.js';
import { readsOf } from '../../dist/rules/rule.js';
import { CATALOGUE } from '../sandbox/programs/catalogue.js';
import { CHART } from '../sandbox/guard.js';
import { must } from '../sandbox/processes.js';
import { provide } from '../sandbox/programs/programs.js';

export async function template(values = {}, helm = 'helm4') {
  const args = [
    'template',
    'agones-guard',
    CHART,
    '--namespace=agones-guard',
    '--kube-version=1.32.0',
    '--values=-',
  ];
  return must((await provide(CATALOGUE[helm])).helm, args, { input: JSON.stringify(values) });
}

export const rendered = async (values, helm) => loadAll(await template(values, helm)).filter(Boolean);

export async function renderInstallYaml(helm) {
  const text = await template({ createNamespace: true }, helm);
  // Helm 3 and 4 differ in their blank lines, and in where they put the webhook configuration.
  const documents = text.replace(/^(# Source: .*)?\n/gm, '').split(/^(?=---$)/m);
  const rankOf = (document) =>
    ['Mutating', 'Validating'].indexOf(/^kind: (\w+)WebhookConfiguration/m.exec(document)?.[1]);
  documents.sort((a, b) => rankOf(a) - rankOf(b));
  return `# Rendered from manifests/chart by \`npm run manifests\`. Change the chart, not this file.\n${documents.join('')}`;
}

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

/** What the chart takes from the source. */
export function renderRules() {
  const rules = RULES.map(({ name, covers, writes = [] }) => ({ name, covers, writes: permissions(writes) }));
  const content = { rules, reads: permissions(RULES.flatMap(readsOf)), users: USERS };
  const text = dump(content, { flowLevel: 2, lineWidth: -1 });
  return `# Written from src/rules by \`npm run manifests\`. Change the source, not this file.\n${text}`;
}
