import { loadAll } from 'js-yaml';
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
