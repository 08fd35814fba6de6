// Rule 1's verdicts in words.
import type { Namespace } from '../cluster/install-kinds.js';
import { ALLOW_DELETION } from '../names.js';
import { seemToBeLeaving, type BrokenCaller, type NamespaceAllowed } from '../rules/namespace-deletion.js';
import type { NamespaceDenial, NamespaceVerdict } from '../rules/namespace-facts.js';
import { kubectl, remove, type Step } from './command.js';
import { describeMatches, matchesIn } from './matches.js';
import { overrideMistake } from './override.js';
import type { Explanation } from './render.js';
import type { Statement } from './statement.js';
import { clip, counted, fitted, listed, someOf, unique } from './text.js';
import { uninstallSteps } from './uninstall-steps.js';

const REASONS: Record<NamespaceAllowed['because'], string> = {
  permanent: 'Kubernetes never deletes this namespace',
  terminating: 'the namespace is already Terminating',
  overridden: `the namespace has the override ${ALLOW_DELETION}`,
  unread: 'the deletion could not be checked',
  'no-blockers': 'nothing of Agones depends on the namespace',
  'games-leaving': 'its GameServers are all being deleted, and a controller is there to release them',
};

/** `namesWidth` is the room on a blocker's line for names. */
export function stateDeletion(namespace: Namespace, verdict: NamespaceVerdict, namesWidth = 76): Statement {
  const broken = describeCallers(verdict.callers);
  if (verdict.outcome !== 'deny') return stateAllowed(namespace, verdict, broken);

  const counts = listed(verdict.blockers.map(({ count, kind }) => counted(count, kind)));
  const single = verdict.blockers.length === 1 && verdict.blockers[0]?.count === 1;
  const reason = `${counts} ${single ? 'depends' : 'depend'} on the namespace`;
  return {
    outcome: 'deny',
    reason,
    warnings: [
      'agones-guard would deny this deletion in enforce mode',
      reason,
      ...broken,
      'if it stays Terminating, run: agones-guard doctor',
    ],
    denial: explainDenial(namespace, verdict, broken, namesWidth),
  };
}

function stateAllowed(
  namespace: Namespace,
  { outcome, because, outages, failures }: NamespaceAllowed,
  broken: string[],
): Statement {
  const warnings = {
    overridden: [`agones-guard: allowed by the override ${ALLOW_DELETION}, whatever of Agones depends on it`],
    unread: [`agones-guard could not check this: ${failures[0] ?? ''}`],
    'games-leaving': [
      'agones-guard: the namespace stays Terminating until Agones has released its GameServers',
    ],
  }[because as string];
  const hang = `deletion will hang until APIService ${someOf(
    outages.map((name) => clip(name, 50)),
    1,
  )} is available or removed`;
  return {
    outcome,
    reason: because === 'unread' ? `${REASONS.unread}: ${failures.join('; ')}` : REASONS[because],
    warnings: [...(warnings ?? []), ...(outages.length > 0 ? [hang] : []), ...broken],
    denial: because === 'unread' ? explainUnchecked(namespace, failures) : undefined,
  };
}

/** One line for each kind of caller. */
function describeCallers(callers: BrokenCaller[]): string[] {
  return unique(callers.map(({ kind }) => kind)).map((kind) => {
    const same = callers.filter((caller) => caller.kind === kind);
    const who = same.map(({ namespace, name }) => clip(`${namespace}/${name}`, 42));
    return `${kind} ${someOf(who, 1)} will lose Service ${same[0]?.calls[0]?.name ?? ''}`;
  });
}

function explainDenial(
  namespace: Namespace,
  denial: NamespaceDenial,
  broken: string[],
  namesWidth: number,
): Explanation {
  const { survey, inventory, blockers } = denial;
  const [failure] = [...survey.failures, ...inventory.failures];
  const leaving = blockers.some(({ kind }) => kind === 'GameServer') && seemToBeLeaving(survey);
  return {
    problem: [
      `Namespace ${namespace.name} ${survey.installation.hostsAgones ? 'hosts Agones' : 'holds Agones GameServers'}.`,
      `Deleting it now would ${listed(consequences(denial))}.`,
      '',
      'Still depending on it:',
      ...blockers.map(
        ({ kind, count, names }) => `  - ${counted(count, kind)}: ${fitted(names, namesWidth, count)}`,
      ),
      ...(leaving ? ['The GameServers that were checked are already being deleted: retry in a moment.'] : []),
      // Uninstalling Agones removes the callers too.
      ...(broken.length > 0 && !survey.installation.isLast ? [`Once it is gone, ${listed(broken)}.`] : []),
      ...overrideMistake(ALLOW_DELETION, namespace.override),
      ...(failure ? [`This may be incomplete: ${clip(failure, 160)}.`] : []),
    ],
    lead:
      survey.installation.noController && survey.gameServers?.total
        ? 'No Agones controller is available. Restoring it is best: then retry for new steps. Otherwise:'
        : 'Do this instead, in order.',
    steps: uninstallSteps(namespace, denial, namesWidth),
    override: overrideStep(namespace.name),
  };
}

function consequences(denial: NamespaceDenial): string[] {
  const { installation, gameServers } = denial.survey;
  const matches = matchesIn(denial);
  const hasServers = (gameServers?.total ?? 0) > 0;
  const effects: string[] = [];

  if (installation.isLast) {
    if (matches.count > 0) effects.push(`abandon ${describeMatches(matches)}`);
    else effects.push(hasServers ? 'strand every GameServer' : "leave Agones's CRDs with no controller");
  } else if (hasServers) {
    if (matches.count > 0) effects.push(`end ${describeMatches(matches)} in progress`);
    else effects.push(matches.inDoubt ? 'end any match in progress' : 'shut its GameServers down');
  }
  if (installation.webhooks.length > 0) effects.push('break Fleet writes');
  if (installation.apiServices.length > 0) effects.push('leave every deleted namespace stuck in Terminating');
  else if (hasServers && installation.noController) effects.push('leave namespaces stuck in Terminating');
  return effects.length > 0
    ? effects
    : ["cut Agones's CRDs off from their Helm release or conversion webhook"];
}

/** For `--on-error deny`. */
function explainUnchecked({ name: namespace, override }: Namespace, failures: string[]): Explanation {
  return {
    problem: [
      `Namespace ${namespace} could not be checked, and this guard is set to refuse what it cannot check.`,
      ...failures.map((failure) => `  - ${clip(failure, 160)}`),
      ...overrideMistake(ALLOW_DELETION, override),
    ],
    lead: 'This may pass by itself. `agones-guard doctor` looks for a lasting cause.',
    steps: [{ text: ['Try again:'], commands: [remove('namespace', namespace)] }],
    override: overrideStep(namespace),
  };
}

const overrideStep = (namespace: string): Step => ({
  text: ['To delete it anyway, set the override and retry:'],
  commands: [kubectl('annotate', 'namespace', namespace, `${ALLOW_DELETION}=true`, '--overwrite')],
});
