// The guard is installed, but its objects do not fit its program, or this cluster's Agones.
import { unique } from '../../../collections.js';
import { qualified } from '../../../kubernetes/client/call.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { isUnread } from '../../../kubernetes/client/unread.js';
import { GUARD, MATCH_POLICY, NAMESPACE_WEBHOOK, RELEASE_WEBHOOK, REQUIRED } from '../../../names.js';
import { kubectl } from '../../../output/command.js';
import { say } from '../../../output/message.js';
import { fitted, listed } from '../../../output/text.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { RULES } from '../../../rules/index.js';
import { readsOf, type Right } from '../../../rules/rule.js';
import { guardConfigurations, guardMutations } from '../../../kubernetes/guard/configuration.js';
import { admissionPolicies, GUARD_OBJECTS, policyBindings } from '../../../kubernetes/guard/policies.js';
import { backendOf } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep } from '../../evidence/releases.js';
import { guardOf, settingsOf, type InstalledGuard } from '../../evidence/guard.js';
import { activeController } from '../../evidence/install.js';

export const REINSTALL = "Apply the guard's install.yaml, or upgrade its Helm release, again.";

/** What the chart adds for a rule while it enforces. */
const WHILE_ENFORCING = {
  namespace: { webhooks: [REQUIRED + NAMESPACE_WEBHOOK], policies: [] },
  match: {
    webhooks: [RELEASE_WEBHOOK, REQUIRED + RELEASE_WEBHOOK, `${REQUIRED}matches.${GUARD}.internal`],
    policies: [MATCH_POLICY, GUARD],
  },
  uninstall: { webhooks: [`${REQUIRED}uninstall.${GUARD}.internal`], policies: [] },
  drain: { webhooks: [], policies: [GUARD] },
};

const CONFIGURATIONS = [guardConfigurations, guardMutations];

export const guardMisconfigured: Diagnosis = {
  id: 'guard-misconfigured',
  async find(run) {
    const guard = await guardOf(run);
    if (!guard) return [];
    const renamed = (await run.all(guardConfigurations)).find(({ name }) => name !== GUARD);
    const checks = renamed ? [wrongName] : [coversNothing, wrongAccount, lackingParts];
    const object = `ValidatingWebhookConfiguration/${renamed?.name ?? GUARD}`;
    const faults = await flatEach(checks, (check) => check(run, guard));
    return faults.map((fault) => ({ severity: 'warning', object, ...fault }));
  },
};

type Fault = Pick<Found, 'cause' | 'steps'>;

async function wrongName(run: DoctorRun): Promise<Fault[]> {
  const commands = await flatEach([...CONFIGURATIONS, policyBindings, admissionPolicies], async (kind) => {
    const renamed = (await run.all(kind)).filter(({ name }) => !GUARD_OBJECTS.includes(name));
    return remove(named(kind.resource, renamed));
  });
  const cause =
    `The guard looks for its configuration under the name ${GUARD}. Under another, it cannot tell which namespaces ` +
    "it guards, so a Node's deletion passes unchecked. Nor can it write its caBundle.";
  const steps = [
    say("Leave the guard out of whatever renames it, such as Kustomize's namePrefix, and apply it again."),
    { text: ['Only once that is done, delete what was renamed:'], commands },
  ];
  return [{ cause, steps }];
}

function coversNothing(_run: DoctorRun, { webhook, covered }: InstalledGuard): Promise<Fault[]> {
  const cause = "Its namespaceSelector covers no namespace, so it protects nothing but Agones's own install.";
  const fix = say(
    "Label the namespaces that it should guard, or correct namespaceSelector in the guard's values.",
  );
  return Promise.resolve(webhook && covered.length === 0 ? [{ cause, steps: [fix] }] : []);
}

async function wrongAccount(run: DoctorRun, { configuration }: InstalledGuard): Promise<Fault[]> {
  const skipped = configuration.webhooks
    .flatMap(({ conditions }) => conditions)
    .find(({ name }) => name === 'not-the-controller');
  const [, expected] = /'(system:serviceaccount:[^']+)'/.exec(skipped?.expression ?? '') ?? [];
  const installs = await run.controllers();
  const actual = activeController(installs)?.account;
  if (!expected || !actual || installs.some(({ account }) => account === expected)) return [];

  const commands = await flatEach(CONFIGURATIONS, async (kind) => {
    const webhooks = (await run.get(kind, GUARD))?.webhooks.flatMap(({ name, conditions }) => {
      const matchConditions = conditions
        .filter(({ expression }) => expression.includes(`'${expected}'`))
        .map(({ name, expression }) => ({
          name,
          expression: expression.replaceAll(`'${expected}'`, `'${actual}'`),
        }));
      return matchConditions.length > 0 ? [{ name, matchConditions }] : [];
    });
    // A strategic patch, which merges these lists by name.
    const patch = kubectl('patch', kind.resource.alias ?? '', GUARD, '-p', JSON.stringify({ webhooks }));
    return webhooks?.length ? [patch] : [];
  });
  const [, , namespace = '', name = ''] = actual.split(':');
  const cause = `It skips the writes of ${expected}, but Agones's controller runs as ${actual}. So the autoscaler's writes wait for the guard.`;
  const forGood = `To fix it for good, set controllerAccount.namespace=${namespace} and controllerAccount.name=${name} in the guard's values.`;
  return [{ cause, steps: [{ text: ['Fix it now:'], commands }, say(forGood)] }];
}

async function lackingParts(run: DoctorRun, guard: InstalledGuard): Promise<Fault[]> {
  const { configuration } = guard;
  const [mutating, read, rights] = await Promise.all([
    run.get(guardMutations, GUARD),
    run.orSkip(guardMisconfigured, settingsOf(run)),
    run.orSkip(guardMisconfigured, missingRights(run, guard)),
  ]);
  const modes = isUnread(read) ? undefined : read;
  if (modes) noteModes(run, modes);

  const present = namesOf([...configuration.webhooks, ...(mutating?.webhooks ?? [])]);
  // If the guard cannot be asked, a rule is taken to enforce if any webhook that enforcing adds is there.
  const enforcing = Object.entries(WHILE_ENFORCING)
    .filter(([rule, { webhooks }]) =>
      modes ? modes[rule] === 'enforce' : webhooks.some((name: string) => present.includes(name)),
    )
    .map(([, parts]) => parts);
  const webhooks = [...RULES, ...enforcing].flatMap((each) => each.webhooks);
  const policies = unique(enforcing.flatMap((each) => each.policies));
  const lacks = [
    ...webhooks.filter((name) => !present.includes(name)).map((name) => `the webhook ${name}`),
    ...(await flatEach(policies, (name) => missingPolicy(run, name))),
    ...(isUnread(rights) ? [] : rights.map(describeRight)),
  ];
  if (lacks.length === 0) return [];
  const isManaged = configuration.release ?? configuration.owner;
  return [
    {
      cause: `The guard lacks ${fitted(lacks, 400)}, so some of its protection is missing.`,
      steps: [isManaged ? await reapplyStep(run, configuration, 'To restore that,') : say(REINSTALL)],
    },
  ];
}

function noteModes(run: DoctorRun, modes: Record<string, string>): void {
  const relaxed = RULES.filter(({ name }) => modes[name] !== 'enforce');
  if (relaxed.length === 0) return;
  const which = listed(relaxed.map(({ name }) => `${name} (${modes[name] ?? 'unknown'})`));
  run.note(
    `The guard does not enforce ${which}. To deny, set its chart value mode, or that rule's own, to enforce.`,
  );
}

async function missingPolicy(run: DoctorRun, name: string): Promise<string[]> {
  if (!(await run.get(admissionPolicies, name))) return [`the ValidatingAdmissionPolicy ${name}`];
  return (await run.get(policyBindings, name)) ? [] : [`the ValidatingAdmissionPolicyBinding ${name}`];
}

const describeRight = ({ verb, kind }: Right): string =>
  `the permission to ${verb} ${qualified(kind.resource)}`;

/** Empty if the guard has no rights at all, since `guard-inactive` reports that. */
export async function missingRights(run: DoctorRun, guard: InstalledGuard): Promise<Right[]> {
  const service = guard.webhook?.service;
  const [deployment] = service ? (await backendOf(run, service)).deployments : [];
  if (!deployment) return [];
  const settings = await settingsOf(run);
  const all = RULES.flatMap((rule) => [
    ...readsOf(rule).filter(({ kind }) => !kind.resource.isOptional),
    ...((settings?.[rule.name] === 'enforce' && rule.writes) || []),
  ]);
  const needed = [...new Map(all.map((right) => [describeRight(right), right])).values()];
  const allowed = await Promise.all(
    needed.map(({ verb, kind: { resource, selectors } }) => {
      const name = /^metadata\.name=(.*)/.exec(selectors?.fieldSelector ?? '')?.[1];
      const permission = { verb, group: resource.group, resource: resource.plural, name };
      return run.probes.mayAccount(deployment.account, permission);
    }),
  );
  return allowed.includes(true) ? needed.filter((_, index) => !allowed[index]) : [];
}
