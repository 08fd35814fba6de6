import { unique } from '../collections.js';
import { unreadIn } from '../agones/install/dependents.js';
import { countClaims, describeClaims } from '../agones/install/namespace-claims.js';
import type { Api } from '../kubernetes/client/client.js';
import { clusterOf, type Cluster } from '../kubernetes/client/reader.js';
import { attempt, isUnread } from '../kubernetes/client/unread.js';
import { after } from '../deadline.js';
import { namespaces, type Namespace } from '../kubernetes/kinds/namespaces.js';
import { EXIT, GUARD, NAMESPACE_WEBHOOK } from '../names.js';
import { kubectl, renderCommand } from '../output/command.js';
import { renderMessage, stepAsJson } from '../output/message.js';
import { printable } from '../output/text.js';
import { blockersIn } from '../rules/namespace/blockers.js';
import { check } from '../rules/namespace/check.js';
import { gather, type NamespaceFacts } from '../rules/namespace/facts.js';
import { describeCallers } from '../rules/namespace/message.js';
import type { Verdict } from '../rules/verdict.js';
import { guardConfigurations, selects } from '../kubernetes/guard/configuration.js';
import { connect, type ReportSettings } from './connect.js';
import { paint, print, printJson } from './terminal.js';

const TIMEOUT_MS = 30_000;

export interface Planned {
  verdict: Verdict;
  facts?: NamespaceFacts;
  notes: string[];
}

export async function planFor(name: string, api: Api): Promise<Planned | undefined> {
  const cluster = clusterOf(api);
  const namespace = await cluster.live.get(namespaces, after(TIMEOUT_MS), name);
  if (!namespace) return undefined;
  const facts = await gather(namespace, cluster, after(TIMEOUT_MS), true);
  const verdict = check(namespace, facts, true);
  const claims = facts ? describeClaims(await countClaims(name, cluster.live, after(TIMEOUT_MS))) : [];
  const coverage = verdict.decision === 'deny' ? await coverageWarnings(namespace, cluster) : [];
  return { verdict, facts, notes: [...claims, ...coverage] };
}

async function coverageWarnings({ name, labels }: Namespace, { live }: Cluster): Promise<string[]> {
  const configuration = await attempt(live.get(guardConfigurations, after(TIMEOUT_MS), GUARD));
  if (isUnread(configuration))
    return [`whether the webhook covers ${name} is unknown: ${configuration.message}`];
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

  const { verdict, facts, notes } = found;
  const { decision, reason, denial } = verdict;
  const warnings = denial ? notes : [...verdict.warnings, ...notes];
  if (decision === 'unchecked')
    throw new Error(
      `${reason}. To ask the webhook instead: ${renderCommand(kubectl('delete', 'namespace', name, '--dry-run=server'), target)}`,
    );

  if (settings.output === 'json') {
    printJson({
      namespace: name,
      decision,
      reason,
      blockers: denial && facts ? blockersIn(facts) : [],
      steps: denial?.steps.map((step) => stepAsJson(step, target)) ?? [],
      override: denial?.override && stepAsJson(denial.override, target),
      warnings:
        denial && facts
          ? [
              ...unique([...unreadIn(facts), facts.inventory].filter(isUnread).map(({ message }) => message)),
              ...describeCallers(facts.callers),
              ...notes,
            ]
          : warnings,
    });
  } else {
    if (denial) print(`${paint('red', 'Blocked.')} ${renderMessage(denial, { target, paint })}`);
    else print(`${paint('green', 'Clear.')} Namespace ${name}: ${reason}.`);
    if (denial && warnings.length > 0) print('');
    for (const warning of warnings) print(`${paint('yellow', 'Warning:')} ${printable(warning)}`);
  }
  return denial ? EXIT.blocked : EXIT.clear;
}
