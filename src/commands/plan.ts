import type { Api } from '../cluster/client.js';
import { fleets } from '../cluster/game-kinds.js';
import { namespaces, type Namespace } from '../cluster/install-kinds.js';
import { Mirror } from '../cluster/mirror.js';
import { guardConfigurations, selects } from '../cluster/own-objects.js';
import { clusterOf, type Cluster } from '../cluster/view.js';
import { after } from '../deadline.js';
import { kubectl, renderCommand } from '../explain/command.js';
import { stateDeletion } from '../explain/namespace-statement.js';
import { renderExplanation, stepAsJson } from '../explain/render.js';
import type { Statement } from '../explain/statement.js';
import { printable } from '../explain/text.js';
import { EXIT, GUARD, NAMESPACE_WEBHOOK } from '../names.js';
import { judgeDeletion, type NamespaceVerdict } from '../rules/namespace-facts.js';
import { connect, type ReportSettings } from './connect.js';
import { paint, print, printJson } from './terminal.js';

const TIMEOUT_MS = 30_000;

export async function planFor(
  name: string,
  api: Api,
): Promise<{ verdict: NamespaceVerdict; statement: Statement; notes: string[] } | undefined> {
  // The webhook counts matches over every Fleet, so this does too. Failing that, the rule reads one page.
  const allFleets = new Mirror(api, fleets);
  const cluster = clusterOf(api, [allFleets]);
  const [namespace] = await Promise.all([
    cluster.live.get(namespaces, after(TIMEOUT_MS), name),
    allFleets.list().catch(() => undefined),
  ]);
  if (!namespace) return undefined;
  const verdict = await judgeDeletion(namespace, cluster, after(TIMEOUT_MS));
  const notes = verdict.outcome === 'deny' ? await unguarded(namespace, cluster) : [];
  return { verdict, statement: stateDeletion(namespace, verdict, Infinity), notes };
}

async function unguarded({ name, labels }: Namespace, { live }: Cluster): Promise<string[]> {
  const configuration = await live.get(guardConfigurations, after(TIMEOUT_MS), GUARD).catch(() => undefined);
  const webhook = configuration?.webhooks.find((each) => each.name === NAMESPACE_WEBHOOK);
  return webhook && !selects(webhook.namespaceSelector, labels)
    ? [`the guard's namespaceSelector leaves ${name} out, so the webhook would let this deletion through`]
    : [];
}

export async function plan(name: string, settings: ReportSettings): Promise<number> {
  const { api, target } = await connect(settings);
  const found = await planFor(name, api);
  if (!found)
    throw new Error(`there is no namespace ${name}${target.context ? ` in context ${target.context}` : ''}`);

  const { verdict, statement, notes } = found;
  const { outcome, reason, warnings, denial } = statement;
  if (outcome === 'unchecked')
    throw new Error(
      `${reason}. To ask the webhook instead: ${renderCommand(kubectl('delete', 'namespace', name, '--dry-run=server'), target)}`,
    );

  if (settings.output === 'json') {
    printJson({
      namespace: name,
      decision: outcome,
      reason,
      blockers: verdict.outcome === 'deny' ? verdict.blockers : [],
      steps: denial?.steps.map((step) => stepAsJson(step, target)) ?? [],
      override: denial && stepAsJson(denial.override, target),
      warnings:
        verdict.outcome === 'deny'
          ? [...verdict.survey.failures, ...verdict.inventory.failures, ...notes]
          : warnings,
    });
  } else if (denial) {
    print(`${paint('red', 'Blocked.')} ${renderExplanation(denial, { target, paint })}`);
    for (const note of notes) print(`\n${paint('yellow', 'Warning:')} ${note}`);
  } else {
    print(`${paint('green', 'Clear.')} Namespace ${name}: ${reason}.`);
    for (const warning of warnings) print(`${paint('yellow', 'Warning:')} ${printable(warning)}`);
  }
  return denial ? EXIT.blocked : EXIT.clear;
}
