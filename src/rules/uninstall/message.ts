import { describeLoss } from '../../agones/games.js';
import { crds } from '../../agones/install/parts.js';
import { infoOf } from '../../kubernetes/deploy-tools/ownership.js';
import { one } from '../../plan/kubectl/target.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { guard } from '../../output/command.js';
import { say, type Message } from '../../output/message.js';
import { counted } from '../../output/text.js';
import { withSteps } from '../../plan/instead.js';
import { callOff, reapply } from '../../plan/reinstall.js';
import { overrideMistake, overrideStep } from '../override.js';
import type { UninstallFacts } from './facts.js';
import type { Removal } from './removal.js';

const HOOK_LINES = 20;

const describeGames = ({ servers, games }: UninstallFacts): string =>
  `${counted(servers.total, 'GameServer')}${games?.matches ? ` (${describeLoss(games)})` : ''}`;

/** kubectl and Helm print this once for each CRD, so it is short, and leaves the steps to `teardown`. */
export function crdMessage({ object }: Removal, facts: UninstallFacts, host?: string): Message {
  const lead = "After an uninstall, Agones's controller may be gone. To restore it,";
  const restore = facts.owner ? callOff(facts.owner, object.release, lead) : reapply(object, lead);
  const outcome = 'The CRD was not deleted. After `kubectl delete crd`, there is nothing to do.';
  return {
    warnings: object.release && [
      "agones-guard: Agones's CRDs stay while GameServers exist. Run: agones-guard doctor",
    ],
    problem: [
      `CRD ${object.name} may not be deleted while Agones runs ${describeGames(facts)}.`,
      ...overrideMistake(ALLOW_DELETION, object.override),
    ],
    outcome: { ...restore, text: [outcome, ...restore.text] },
    steps: [],
    lead: host
      ? 'To remove Agones, with EVERY game in the cluster, and let the matches finish first:'
      : 'To remove Agones without ending a match, first run `agones-guard teardown` on each namespace with games.',
    shortcut: host ? guard('teardown', host, '--keep-namespace') : undefined,
    override: overrideStep('delete it', 'which may end every match', one(crds, object)),
    compact: true,
  };
}

export function hookMessage({ object, namespace = '' }: Removal, facts: UninstallFacts): Message {
  const { release } = object;
  const {
    hosts: [host],
    inventory,
    owner,
  } = facts;
  const lead = 'If this was a slip,';
  const undo = owner ? callOff(owner, release, lead) : release ? reapply({ release }, lead) : say();
  const outcome = owner
    ? 'Nothing was deleted.'
    : 'Nothing was deleted, but Helm has marked the release as uninstalling, and will not upgrade it.';
  const refusal = {
    problem: [
      inventory
        ? `Uninstalling Agones now would take ${describeGames(facts)} with it.`
        : `Agones is still releasing ${describeGames(facts)}, and Helm would remove its controller first.`,
      ...(owner ? [] : ['(If you are applying a rendered chart, render it with --no-hooks.)']),
      ...(host ? overrideMistake(ALLOW_DELETION, host.override) : []),
    ],
    outcome: { ...undo, text: [outcome, ...undo.text] },
    override: overrideStep('uninstall', 'which may end every match', one(namespaces, { name: namespace })),
    maxLines: HOOK_LINES,
  };
  if (!inventory) return { ...refusal, lead: 'To go on with the uninstall, retry in a moment.', steps: [] };
  const options = { keepNamespace: true, hasHook: true };
  return withSteps(refusal, host ?? infoOf({ name: namespace }), inventory, options);
}
