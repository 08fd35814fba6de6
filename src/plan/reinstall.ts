// Putting an install of Agones back.
import type { Rendering } from '../agones/parts.js';
import type { HelmRelease, ObjectInfo } from '../deployers/ownership.js';
import { helm, inNamespace, kubectl, pipe } from '../output/command.js';
import { byHand, say, type Action, type Step } from './action.js';
import { describeOwner } from './owners.js';

/** `helm template` renders the chart's pre-delete hook too, whose Job deletes every game once it is applied. */
export const NO_HOOKS = 'A rendered chart needs --no-hooks, or applying it ends every match.';

/** Only the template with the webhooks and their Secret: the rest would replace the allocator's certificates. */
export function renderCertificate(namespace: string, rendering?: Rendering): Step {
  if (!rendering) {
    return say(
      "Render Agones's chart again, which issues a new certificate, and apply it. Use the release name, namespace,",
      `version and values that you installed it with. ${NO_HOOKS}`,
    );
  }
  return {
    text: [
      "Render the webhooks of Agones's chart again, which issues a new certificate. The chart is in the",
      `repository https://agones.dev/chart/stable. ${NO_HOOKS}`,
      'Add any values that you installed it with, since the rest go back to their defaults:',
    ],
    actions: [
      {
        type: 'by-hand',
        draft: true,
        command: pipe(
          helm(
            ...['template', rendering.release, 'agones/agones', '--version', rendering.version],
            ...[...inNamespace(namespace), '--no-hooks', '--show-only', 'templates/extensions.yaml'],
          ),
          kubectl('apply', '--server-side', '--force-conflicts', '-f', '-'),
        ),
      },
    ],
  };
}

/** A failed uninstall leaves the release `uninstalling`, which no upgrade accepts. This applies its last revision. */
export function rollBack({ name, namespace, serverSide }: HelmRelease): Action {
  const revision = helm('get', 'all', name, ...inNamespace(namespace), '--template', '{{.Release.Version}}');
  const flags = [
    ...inNamespace(namespace),
    ...(serverSide ? ['--server-side=true', '--force-conflicts'] : []),
  ];
  return byHand(pipe(revision, [['xargs', '-r', 'helm', 'rollback', name, ...flags]]));
}

/** How to bring back the parts of an install that have been deleted. */
export function reapply(
  { release, owner }: Pick<ObjectInfo, 'release' | 'owner'>,
  lead: string,
  hasHook = true,
): Step {
  if (owner) return say(`${lead} have ${describeOwner(owner)} sync again.`);
  if (release)
    return {
      text: [`${lead} apply the last revision of Helm release ${release.name} again:`],
      actions: [rollBack(release)],
    };
  return say(
    `${lead} run \`kubectl apply --server-side -f\` on the install.yaml that you installed from.`,
    ...(hasHook ? [NO_HOOKS] : []),
  );
}
