// The guard answers, but its chart does not fit its program, or this cluster's Agones.
import { qualified, type Verb } from '../../../kubernetes/client/call.js';
import type { Kind } from '../../../kubernetes/client/kind.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { GUARD, STRICT_MATCHES_WEBHOOK } from '../../../names.js';
import { kubectl, type Command } from '../../../output/command.js';
import { say } from '../../../output/message.js';
import { fitted } from '../../../output/text.js';
import { RULES } from '../../../rules/index.js';
import type { Rule } from '../../../rules/rule.js';
import {
  guardConfigurations,
  guardMutations,
  type GuardConfiguration,
} from '../../../kubernetes/guard/configuration.js';
import { backendOf } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep } from '../../evidence/releases.js';
import { guardOf, settingsOf, type InstalledGuard } from '../../evidence/guard.js';
import { inCharge } from '../../evidence/install.js';

export const guardMisconfigured: Diagnosis = {
  id: 'guard-misconfigured',
  async find(run) {
    const guard = await guardOf(run);
    if (!guard) return [];
    const mutating = await run.get(guardMutations, GUARD);
    return flatEach([wrongAccount, lackingParts], (check) => check(run, guard, mutating));
  },
};

const object = `ValidatingWebhookConfiguration/${GUARD}`;

async function wrongAccount(
  run: DoctorRun,
  { configuration: validating }: InstalledGuard,
  mutating?: GuardConfiguration,
): Promise<Found[]> {
  const skipped = validating.webhooks
    .flatMap(({ conditions }) => conditions)
    .find(({ name }) => name === 'not-the-controller');
  const [, expected] = /'(system:serviceaccount:[^']+)'/.exec(skipped?.expression ?? '') ?? [];
  const installs = await run.controllers();
  const actual = inCharge(installs)?.account;
  if (!expected || !actual || installs.some(({ account }) => account === expected)) return [];

  const repoint = ({ resource }: Kind<unknown>, configuration?: GuardConfiguration): Command[] => {
    const webhooks = configuration?.webhooks.flatMap(({ name, conditions }) => {
      const stale = conditions.filter(({ expression }) => expression.includes(`'${expected}'`));
      const matchConditions = stale.map((each) => ({
        name: each.name,
        expression: each.expression.replaceAll(`'${expected}'`, `'${actual}'`),
      }));
      return stale.length > 0 ? [{ name, matchConditions }] : [];
    });
    // A strategic patch, which merges these lists by name.
    return webhooks?.length
      ? [kubectl('patch', resource.alias ?? '', GUARD, '-p', JSON.stringify({ webhooks }))]
      : [];
  };
  const [, , namespace = '', name = ''] = actual.split(':');
  return [
    {
      severity: 'warning',
      object,
      cause: `It skips the writes of ${expected}, but Agones's controller runs as ${actual}. So the autoscaler's writes wait for the guard.`,
      steps: [
        {
          text: ['Fix it now:'],
          commands: [...repoint(guardConfigurations, validating), ...repoint(guardMutations, mutating)],
        },
        say(
          `To fix it for good, set controllerAccount.namespace=${namespace} and controllerAccount.name=${name} in the guard's values.`,
        ),
      ],
    },
  ];
}

async function lackingParts(
  run: DoctorRun,
  guard: InstalledGuard,
  mutating?: GuardConfiguration,
): Promise<Found[]> {
  const { configuration } = guard;
  const present = namesOf([...configuration.webhooks, ...(mutating?.webhooks ?? [])]);
  const webhooks = (await rulesOf(run, guard)).flatMap((rule) => rule.webhooks);
  // With strictMatches, the usual webhook leaves every deletion that shows a match to the strict one.
  if (configuration.webhooks.some(({ conditions }) => namesOf(conditions).includes('shows-no-match')))
    webhooks.push(STRICT_MATCHES_WEBHOOK);
  const lacks = [
    ...webhooks.filter((name) => !present.includes(name)).map((name) => `the webhook ${name}`),
    ...(await missingRights(run, guard)).map(describeRight),
  ];
  if (lacks.length === 0) return [];
  const older =
    "If the guard's program is newer than its chart or install.yaml, upgrade that, with your values.";
  const steps = [say(older), await reapplyStep(run, configuration, 'If it was changed by hand,')];
  return [
    {
      severity: 'warning',
      object,
      cause: `The guard lacks ${fitted(lacks, 400)}, so it does not protect all that it should.`,
      steps,
    },
  ];
}

/** Those that the installed program has, which may be older than this one. */
async function rulesOf(run: DoctorRun, guard: InstalledGuard): Promise<Rule[]> {
  const settings = guard.webhook ? await settingsOf(run) : { namespace: '' };
  return RULES.filter(({ name }) => settings && name in settings);
}

interface Right {
  verb: Verb;
  kind: Kind<unknown>;
}

const describeRight = ({ verb, kind }: Right): string =>
  `the permission to ${verb} ${qualified(kind.resource)}`;

/** None where it may read nothing at all, which is for `guard-inactive`. */
export async function missingRights(run: DoctorRun, guard: InstalledGuard): Promise<Right[]> {
  const service = guard.webhook?.service;
  const [deployment] = service ? (await backendOf(run, service)).deployments : [];
  if (!deployment) return [];
  const settings = await settingsOf(run);
  const all = (await rulesOf(run, guard)).flatMap((rule) => rightsFor(rule, settings?.[rule.name]));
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

const rightsFor = ({ reads: { cached, listed, fetched }, deletes = [] }: Rule, mode?: string): Right[] => [
  ...[...cached, ...listed].map((kind): Right => ({ verb: 'list', kind })),
  ...cached.map((kind): Right => ({ verb: 'watch', kind })),
  ...fetched.map((kind): Right => ({ verb: 'get', kind })),
  ...(mode === 'enforce' ? deletes : []).map((kind): Right => ({ verb: 'delete', kind })),
];
